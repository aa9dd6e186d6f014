// Memory of each kind, copies, symbols, streams, events and graphs.
#include <pthread.h>

#include "parts.h"

__device__ int rank_elsewhere() { return threadIdx.x; }
__global__ void elsewhere(int* out) { out[threadIdx.x] = threadIdx.x; }

__constant__ int weights[4] = {1, 2, 3, 4};
namespace {
__device__ struct { int value; } total;
}
__global__ void weigh(const int* values) { atomicAdd(&total.value, weights[threadIdx.x] * values[threadIdx.x]); }
__global__ void add(int* to, int amount) { *to += amount; }

static void memory() {
    static int registered[4] = {1, 1, 1, 1};
    int *device, *pinned, *managed, *pooled, *mapped, sum;
    OK(cudaMalloc(&device, 16)), OK(cudaMallocHost(&pinned, 16)), OK(cudaMallocManaged(&managed, 16));
    OK(cudaMallocAsync(&pooled, 16, 0)), OK(cudaHostRegister(registered, 16, cudaHostRegisterMapped));
    OK(cudaHostGetDevicePointer(&mapped, registered, 0));
    number<<<1, 4>>>(device);
    OK(cudaMemcpy(pinned, device, 16, cudaMemcpyDefault)), OK(cudaMemset(pooled, 0, 16));
    OK(cudaMemcpyAsync(managed, device, 16, cudaMemcpyDeviceToDevice)), OK(cudaMemPrefetchAsync(managed, 16, 0));
    OK(cudaMemcpyToSymbol(weights, registered, 4, 12));
    for (const int* values : {device, pinned, managed, pooled, mapped}) weigh<<<1, 4>>>(values);
    OK(cudaMemcpyFromSymbol(&sum, total, 4));
    EXPECT(sum == 3 * 11 + 7 && size_t(device) % 256 == 0);

    cudaPointerAttributes kind;
    size_t bytes;
    EXPECT(!cudaPointerGetAttributes(&kind, managed + 3) && kind.type == cudaMemoryTypeManaged);
    EXPECT(!cudaPointerGetAttributes(&kind, &sum) && kind.type == cudaMemoryTypeUnregistered);
    EXPECT(!cudaGetSymbolSize(&bytes, weights) && bytes == 16);
    OK(cudaFree(device)), OK(cudaFreeHost(pinned)), OK(cudaFree(managed)), OK(cudaFreeAsync(pooled, 0));
    OK(cudaHostUnregister(registered));
}

static void boxes() {
    char text[] = "abcdefghijkl", back[] = "............";
    cudaMemcpy3DParms copy{};
    OK(cudaMalloc3D(&copy.dstPtr, make_cudaExtent(3, 2, 2)));
    OK(cudaMemset3D(copy.dstPtr, '-', make_cudaExtent(3, 2, 2)));
    copy.srcPtr = make_cudaPitchedPtr(text, 3, 3, 2), copy.srcPos = make_cudaPos(1, 1, 0), copy.dstPos = make_cudaPos(1, 0, 0);
    copy.extent = make_cudaExtent(2, 1, 2), copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    OK(cudaMemcpy2D(back, 3, copy.dstPtr.ptr, copy.dstPtr.pitch, 3, 4, cudaMemcpyDeviceToHost));
    EXPECT(strcmp(back, "-ef----kl---") == 0);
}

static void streams_and_graphs() {
    int* value;
    float time = -1;
    cudaStream_t first, second;
    cudaEvent_t start, end;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    const cudaHostFn_t twice = [](void* it) { *static_cast<int*>(it) *= 2; };
    OK(cudaMallocHost(&value, 4)), *value = 0;
    OK(cudaStreamCreate(&first)), OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaEventCreate(&start)), OK(cudaEventCreate(&end));

    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    add<<<1, 1, 0, first>>>(value, 1);
    OK(cudaEventRecord(start, first)), OK(cudaStreamWaitEvent(second, start));
    OK(cudaLaunchHostFunc(second, twice, value));
    OK(cudaEventRecord(end, second)), OK(cudaStreamWaitEvent(first, end));
    OK(cudaStreamEndCapture(first, &graph)), OK(cudaGraphInstantiate(&ready, graph));
    EXPECT(*value == 0);
    OK(cudaEventRecord(start, second)), OK(cudaGraphLaunch(ready, second)), OK(cudaGraphLaunch(ready, second));
    OK(cudaEventRecord(end, second)), OK(cudaEventSynchronize(end)), OK(cudaEventElapsedTime(&time, start, end));
    EXPECT(*value == 6 && time > 0);

    int amount = 10;
    void* arguments[] = {&value, &amount};
    const cudaKernelNodeParams launch{(void*)add, 1, 1, 0, arguments};
    const cudaHostNodeParams call{twice, value};
    cudaGraphNode_t nodes[2];
    OK(cudaGraphCreate(&graph, 0)), OK(cudaGraphAddKernelNode(nodes, graph, nullptr, 0, &launch));
    OK(cudaGraphAddHostNode(nodes + 1, graph, nodes, 1, &call)), OK(cudaGraphInstantiate(&ready, graph));
    amount = 100;
    OK(cudaGraphLaunch(ready, first)), OK(cudaGraphExecKernelNodeSetParams(ready, nodes[0], &launch));
    OK(cudaGraphLaunch(ready, first)), OK(cudaStreamSynchronize(first));
    EXPECT(*value == 264);

    // Another thread has errors of its own.
    pthread_t thread;
    pthread_create(&thread, nullptr, [](void* it) { return add<<<1, 1>>>((int*)it, 1), add<<<0, 1>>>(nullptr, 0), it; }, value);
    pthread_join(thread, nullptr);
    EXPECT(!cudaDeviceSynchronize() && !cudaGetLastError() && *value == 265);
}

void try_runtime() { memory(), boxes(), streams_and_graphs(); }
