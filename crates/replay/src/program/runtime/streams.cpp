// Streams and events. A stream has nothing to wait for, unless it is being captured, and then it only records.

#include <time.h>

// The tasks of a graph, in an order in which they may run.
struct CUgraph_st {
    std::vector<Task> tasks;
};

struct CUstream_st {
    unsigned flags;
    int priority;
    // The number of the capture that it has joined, which may have ended since.
    u64 capture;
};

struct CUevent_st {
    unsigned flags;
    bool is_recorded;
    timespec time;
    u64 capture;
};

namespace kernsmith::program {

struct Captures {
    struct Capture {
        cudaStream_t origin;
        CUgraph_st graph;
    };
    std::mutex mutex;
    std::map<u64, Capture> open;
    u64 count;
};

static thread_local CUstream_st thread_stream;

static cudaError_t check_stream(cudaStream_t stream) {
    return stream <= cudaStreamFireAndForget ? accept() : the<Handles<CUstream_st>>().check(stream);
}

static CUstream_st& state_of(cudaStream_t stream) {
    static CUstream_st legacy;
    return stream > cudaStreamFireAndForget ? *stream : stream == cudaStreamPerThread ? thread_stream : legacy;
}

static bool is_open(u64 capture) {
    if (capture == 0) return false;
    const Lock lock(the<Captures>().mutex);
    return the<Captures>().open.count(capture);
}

static bool is_capturing(cudaStream_t stream) { return is_open(state_of(stream).capture); }

// Does `task` now, or records it.
static cudaError_t submit(cudaStream_t stream, Task task) {
    TRY(check_stream(stream));
    if (is_capturing(stream)) {
        const Lock lock(the<Captures>().mutex);
        the<Captures>().open[state_of(stream).capture].graph.tasks.push_back(std::move(task));
    } else {
        task();
    }
    return cudaSuccess;
}

}  // namespace kernsmith::program

cudaError_t cudaDeviceSynchronize() { return accept(); }
cudaError_t cudaThreadSynchronize() { return accept(); }

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
    REQUIRE(flags <= cudaStreamNonBlocking, InvalidValue);
    return the<Handles<CUstream_st>>().create(stream, {flags, priority < -5 ? -5 : priority > 0 ? 0 : priority});
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) { return cudaStreamCreateWithPriority(stream, flags, 0); }
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return the<Handles<CUstream_st>>().destroy(stream); }

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = -5;
    return accept();
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
    TRY(check_stream(stream));
    return give(flags, state_of(stream).flags);
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
    TRY(check_stream(stream));
    return give(priority, state_of(stream).priority);
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID, const cudaStreamAttrValue*) { return check_stream(stream); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    TRY(check_stream(stream));
    REQUIRE(!is_capturing(stream), StreamCaptureUnsupported);
    return cudaSuccess;
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
    REQUIRE(function, InvalidValue);
    return submit(stream, [=] { function(data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
    REQUIRE(callback && flags == 0, InvalidValue);
    TRY(cudaStreamSynchronize(stream));
    callback(stream, cudaSuccess, data);
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) { return the<Handles<CUevent_st>>().create(event, {flags}); }
cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) { return cudaEventCreateWithFlags(event, flags); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return the<Handles<CUevent_st>>().destroy(event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return the<Handles<CUevent_st>>().check(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaEventQuery(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    TRY(cudaEventQuery(event));
    TRY(check_stream(stream));
    event->capture = state_of(stream).capture;
    event->is_recorded = !is_open(event->capture);
    clock_gettime(CLOCK_MONOTONIC, &event->time);
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    TRY(cudaEventQuery(event));
    TRY(check_stream(stream));
    if (is_open(event->capture)) state_of(stream).capture = event->capture;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (const cudaEvent_t event : {start, end}) {
        TRY(cudaEventQuery(event));
        REQUIRE(event->is_recorded && !(event->flags & cudaEventDisableTiming), InvalidResourceHandle);
    }
    return give(milliseconds, (end->time.tv_sec - start->time.tv_sec) * 1e3 + (end->time.tv_nsec - start->time.tv_nsec) / 1e6);
}
