// Each kernel but the two clean ones has one fault, which this input hides. The last ends a checked run.
#include <cooperative_groups.h>

#include <vector>

__global__ void clean(int* values) {
    __shared__ int tile[64];
    tile[threadIdx.x] = values[blockIdx.x * 64 + threadIdx.x];
    cooperative_groups::this_grid().sync();
    values[(1 - blockIdx.x) * 64 + threadIdx.x] = tile[63 - threadIdx.x];
}
__global__ void unordered(int* values) {
    __shared__ int tile[64];
    tile[threadIdx.x] = threadIdx.x;
    values[threadIdx.x] = tile[threadIdx.x / 2];
}
__global__ void past_end(int* values) { values[threadIdx.x] = values[threadIdx.x + 128] * values[128 - 1] > 0; }
__global__ void from_host(int* values, const int* host) { *values = *host; }

struct Large { int values[1024]; };
struct Shape { __device__ virtual int corners() { return 4; } };
__global__ void also_clean(int* values, const Large large) {
    __shared__ alignas(8) char room[sizeof(Shape)];
    if (threadIdx.x == 1) new (room) Shape;
    __syncthreads();
    values[threadIdx.x] = reinterpret_cast<Shape*>(room)->corners() * large.values[threadIdx.x];
}

int main() {
    // Host code may do what a kernel may not.
    volatile float huge = 1e30f;
    std::vector<int> host(128, int(huge));
    int* on_device;
    cudaMalloc((void**)&on_device, 512);
    cudaMemset(on_device, 0, 512);
    void* arguments[] = {&on_device};
    cudaLaunchCooperativeKernel(clean, 2, 64, arguments);
    also_clean<<<1, 4>>>(on_device, {});
    for (int round = 0; round < 3; ++round) {
        unordered<<<1, 64>>>(on_device);
        past_end<<<1, 1>>>(on_device);
    }
    printf("%s\n", cudaGetErrorName(cudaDeviceSynchronize()));
    from_host<<<1, 1>>>(on_device, host.data());
}
