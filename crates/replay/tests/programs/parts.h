// What the files of the test program share.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>

inline int failures;
#define EXPECT(...) ((__VA_ARGS__) ? 0 : (++failures, printf("%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__)))
#define OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)

void try_launches(), try_runtime();

#ifdef __CUDACC__
__global__ void elsewhere(int* out);
__device__ int rank_elsewhere();
template <class T> __global__ void number(T* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x * 100 + threadIdx.x; }
#endif
