// The ways in which programs declare and launch kernels.
#include <cooperative_groups.h>
#include <driver_functions.h>

#include "parts.h"

__managed__ int out[2048];

__global__ void put(int* to, int value = 5, const char* = nullptr) { to[threadIdx.x] = value; }
__global__ void put(int* to, float) { *to = -1; }
namespace outer {
template <int N, class T, class = void> static __global__ void __launch_bounds__(N) sum(T* sum, const T (*rows)[N]) {
    __shared__ T all[N], *first;
    all[threadIdx.x] = (*rows)[threadIdx.x], first = all;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int i = 0; i < N; ++i) *sum += first[i];
}
}  // namespace outer
template <class... Values> __global__ void add_all(Values... values) { out[0] = (values + ...); }
template <class T> __global__ void size() { out[0] = sizeof(T); }
template <> __global__ void size<char>() { out[0] = -2; }
template __global__ void size<double>();
template <class Function> __global__ void apply(Function function) { function(threadIdx.x); }
extern "C" __global__ void by_reference(int& value) { value = sizeof(__func__); }
__global__ void spread(int* to, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) to[i] = 3 * i;
}
__global__ void count_down(int depth) {
    atomicAdd(out, 1);
    if (depth > 0) count_down<<<1, 2>>>(depth - 1);
}

__host__ __device__ int side() {
#ifdef __CUDA_ARCH__
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
#else
    return -1;
#endif
}
int host_line() {
#ifndef __CUDA_ARCH__
    return __LINE__;
#endif
    return 0;
}
__global__ void sides() { out[threadIdx.x] = side() + 100 * rank_elsewhere(); }

// Each block reads what the next one kept in its shared memory before the grid met.
__global__ void rotate(int* ring) {
    extern __shared__ int kept[];
    kept[threadIdx.x] = blockIdx.x;
    ring[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x;
    cooperative_groups::this_grid().sync();
    const int next = ring[(blockIdx.x + 1) % gridDim.x * blockDim.x];
    cooperative_groups::this_grid().sync();
    ring[blockIdx.x * blockDim.x + threadIdx.x] = 10 * kept[threadIdx.x] + next;
}

__device__ __const__ int nine = 9;
__device__ int store_nine() { out[0] = nine; }
__global__ void call_without_return() { store_nine(); }
int without_return() { call_without_return<<<1, 1>>>(); }

#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
#define THEN(...) (OK(cudaDeviceSynchronize()), EXPECT(__VA_ARGS__))

void try_launches() {
    put<<<1, 3, 0, 0>>>(out), THEN(out[2] == 5);
    put << <dim3(1, 1), 8 >> 2 >> >
        (out, 6, NULL);
    THEN(out[1] == 6 && out[2] == 5);
    if (out[0] < 0) LAUNCH(put, out, 1);
    else LAUNCH(::put, out, 1.0f);
    THEN(out[0] == -1);
    outer::sum<1 << 1><<<1, 2>>>(out, (const int(*)[2])(out + 1)), THEN(out[0] == 10);
    add_all<<<1, 1>>>(1, 2L, 'a'), THEN(out[0] == 100);
    void (*const table[])() = {size<double>, size<char>};
    table[0]<<<1, 1>>>(), THEN(out[0] == 8);
    (*table[1])<<<1, 1>>>(), THEN(out[0] == -2);
    const int factor = 4;
    apply<<<1, 3>>>([=] __device__(int i) { out[i] = factor * i; }), THEN(out[2] == 8);
    by_reference<<<1, 1>>>(out[1]), THEN(out[1] == sizeof "by_reference");
    spread<<<3, 64>>>(out, 1001), THEN(out[1000] == 3000 && out[1001] == 0);
    out[0] = 0, count_down<<<1, 1>>>(3), THEN(out[0] == 15);
    sides<<<1, 4>>>(), THEN(out[3] == 303 && side() == -1 && host_line() > 0);
#ifndef __clang__
    without_return(), THEN(out[0] == 9);
#endif
    elsewhere<<<1, 3>>>(out), THEN(out[2] == 2);
    number<<<33, 31>>>(out), THEN(out[33 * 31 - 1] == 3230);

    int* ring = out;
    void* arguments[] = {&ring};
    OK(cudaLaunchCooperativeKernel((void*)rotate, 3, 40, arguments, 160, 0)), THEN(out[0] == 1 && out[119] == 20);
    OK(cudaLaunchKernel(number<int>, 2, 2, arguments, 0, 0)), THEN(out[3] == 101);
    const cudaLaunchConfig_t config{1, 2};
    OK(cudaLaunchKernelEx(&config, spread, out, 2.0)), THEN(out[1] == 3);

    cudaFuncAttributes attributes;
    int grid, block;
    OK(cudaFuncGetAttributes(&attributes, outer::sum<2, int>));
    EXPECT(attributes.maxThreadsPerBlock == 2 && attributes.sharedSizeBytes == 16);
    OK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, spread));
    EXPECT(block == 1024 && grid >= 2);
    // These come with <cmath>, which nvcc includes.
    EXPECT(std::min(block, std::numeric_limits<int>::max()) == 1024 && std::beta(1.0, 1.0) > 0.5);
}
