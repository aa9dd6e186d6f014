#include <cuda_fp16.h>
#include "1-window.cuh"
__constant__ float taps[3];
__device__ int blocks_done;
namespace demo {
template <class T> __global__ void smooth(const T* in, T* out, Window window, T gain, const int* unused) {
    extern __shared__ float staged[];
    const int i = blockIdx.x * WIDTH + threadIdx.x;
    staged[threadIdx.x] = in[i];
    __syncthreads();
    T sum = window.offset;
    for (int k = 0; k < 3; ++k) sum += taps[k] * staged[(threadIdx.x + k) % WIDTH];
    out[i] = gain * sinf(sum);
    if (threadIdx.x == 0) ((__half*)window.firsts)[blockIdx.x] = __float2half(in[i]), atomicAdd(&blocks_done, 1);
}
}
