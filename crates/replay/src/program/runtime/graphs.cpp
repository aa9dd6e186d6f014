// Graphs. A node is added after those that it depends on, so running them in that order is right.

struct CUgraphExec_st : CUgraph_st {};

namespace kernsmith::program {

// A node's handle is its number, counted from 1.
static cudaGraphNode_t node_at(size_t index) { return reinterpret_cast<cudaGraphNode_t>(index + 1); }
static size_t index_of(cudaGraphNode_t node) { return reinterpret_cast<size_t>(node) - 1; }

static cudaError_t check_graph(cudaGraph_t graph) { return the<Handles<CUgraph_st>>().check(graph); }
static cudaError_t check_graph(cudaGraphExec_t graph) { return the<Handles<CUgraphExec_st>>().check(graph); }

static cudaError_t add_node(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count, Task task) {
    TRY(check_graph(graph));
    for (size_t i = 0; i < count; ++i) REQUIRE(earlier && index_of(earlier[i]) < graph->tasks.size(), InvalidValue);
    TRY(give(node, node_at(graph->tasks.size())));
    graph->tasks.push_back(std::move(task));
    return cudaSuccess;
}

static cudaError_t plan_launch(Task& task, const cudaKernelNodeParams* launch) {
    const Kernel* kernel;
    REQUIRE(launch && !launch->extra, InvalidValue);
    TRY(find_kernel(kernel, launch->func));
    return plan_launch(task, *kernel, launch->gridDim, launch->blockDim, launch->sharedMemBytes, launch->kernelParams);
}

}  // namespace kernsmith::program

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    TRY(check_stream(stream));
    REQUIRE(stream > cudaStreamLegacy, StreamCaptureUnsupported);
    REQUIRE(!is_capturing(stream), IllegalState);
    const Lock lock(the<Captures>().mutex);
    the<Captures>().open[state_of(stream).capture = ++the<Captures>().count].origin = stream;
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
    TRY(check_stream(stream));
    const Lock lock(the<Captures>().mutex);
    const auto found = the<Captures>().open.find(state_of(stream).capture);
    REQUIRE(found != the<Captures>().open.end() && found->second.origin == stream, IllegalState);
    return the<Handles<CUgraph_st>>().create(graph, std::move(the<Captures>().open.extract(found).mapped().graph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
    TRY(check_stream(stream));
    return give(status, is_capturing(stream) ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone);
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) { return the<Handles<CUgraph_st>>().create(graph); }
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return the<Handles<CUgraph_st>>().destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return the<Handles<CUgraphExec_st>>().destroy(graph); }

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
    TRY(check_graph(graph));
    return the<Handles<CUgraph_st>>().create(clone, *graph);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
    TRY(check_graph(graph));
    if (!nodes || !count) return give(count, graph->tasks.size());
    for (size_t i = 0; i < *count; ++i) nodes[i] = i < graph->tasks.size() ? node_at(i) : nullptr;
    return give(count, std::min(*count, graph->tasks.size()));
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count) {
    return add_node(node, graph, earlier, count, [] {});
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                                   const cudaKernelNodeParams* launch) {
    Task task;
    TRY(plan_launch(task, launch));
    return add_node(node, graph, earlier, count, std::move(task));
}

cudaError_t cudaGraphAddMemcpyNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                                   const cudaMemcpy3DParms* copy) {
    Task task;
    TRY(plan_copy(task, copy));
    return add_node(node, graph, earlier, count, std::move(task));
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
    Task task;
    TRY(plan_copy(task, {to, bytes, 1}, {from, bytes, 1}, {bytes, 1, 1}, kind));
    return add_node(node, graph, earlier, count, std::move(task));
}

cudaError_t cudaGraphAddMemsetNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                                   const cudaMemsetParams* fill) {
    Task task;
    REQUIRE(fill && (fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4), InvalidValue);
    const size_t width = fill->width * fill->elementSize, pitch = fill->height > 1 ? fill->pitch : width;
    TRY(plan_fill(task, {fill->dst, pitch, fill->height}, {width, fill->height, 1}, fill->value, fill->elementSize));
    return add_node(node, graph, earlier, count, std::move(task));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                                 const cudaHostNodeParams* call) {
    REQUIRE(call && call->fn, InvalidValue);
    return add_node(node, graph, earlier, count, [call = *call] { call.fn(call.userData); });
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                                       cudaGraph_t child) {
    TRY(check_graph(child));
    return add_node(node, graph, earlier, count, [tasks = child->tasks] {
        for (const Task& task : tasks) task();
    });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long) {
    TRY(check_graph(graph));
    return the<Handles<CUgraphExec_st>>().create(ready, {*graph});
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t ready, cudaGraphNode_t node, const cudaKernelNodeParams* launch) {
    TRY(check_graph(ready));
    REQUIRE(index_of(node) < ready->tasks.size(), InvalidValue);
    return plan_launch(ready->tasks[index_of(node)], launch);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t ready, cudaGraph_t graph, cudaGraphExecUpdateResultInfo* info) {
    TRY(check_graph(ready));
    TRY(check_graph(graph));
    const bool fits = ready->tasks.size() == graph->tasks.size();
    if (info) *info = {fits ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
    REQUIRE(fits, GraphExecUpdateFailure);
    return give(&ready->tasks, graph->tasks);
}

cudaError_t cudaGraphUpload(cudaGraphExec_t ready, cudaStream_t stream) {
    TRY(check_graph(ready));
    return check_stream(stream);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t ready, cudaStream_t stream) {
    TRY(cudaGraphUpload(ready, stream));
    for (const Task& task : ready->tasks) TRY(submit(stream, task));
    return cudaSuccess;
}
