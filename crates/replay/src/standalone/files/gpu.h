// The back end for nvcc. It precedes the kernel's source, whose macros could otherwise reach into it.
#pragma once

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "launch.h"

#define EXTERN_SHARED_ extern __shared__
#define SHARED_NAME_(name) name
#define SHARED_START_

namespace kernsmith_replay {

const void* kernel_address();

inline void expect(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s failed: %s\n", doing, cudaGetErrorString(status));
    exit(1);
}

template <class T> void* locate(const T& global) {
    void* address;
    expect(cudaGetSymbolAddress(&address, global), "finding a global");
    return address;
}

void* allocate(Size bytes) {
    void* address;
    expect(cudaMalloc(&address, bytes + 1), "allocating");
    return address;
}

void copy(void* to, const void* from, Size bytes) { expect(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying"); }

bool run(void** arguments) {
    const unsigned *grid = captured.grid, *block = captured.block;
    if (captured.range_count > 0) puts("on a GPU this program runs every block");
    expect(cudaFuncSetAttribute(kernel_address(), cudaFuncAttributeMaxDynamicSharedMemorySize, captured.shared_bytes),
           "asking for shared memory");
    const dim3 blocks(grid[0], grid[1], grid[2]), threads(block[0], block[1], block[2]);
    expect(captured.is_cooperative
               ? cudaLaunchCooperativeKernel(kernel_address(), blocks, threads, arguments, captured.shared_bytes, nullptr)
               : cudaLaunchKernel(kernel_address(), blocks, threads, arguments, captured.shared_bytes, nullptr),
           "launching");
    expect(cudaDeviceSynchronize(), captured.kernel);
    return false;
}

}  // namespace kernsmith_replay
