// Kernels with one fault each, and correct ones that resemble them. The tests and the benchmarks both run them.
//
// Each is launched with 4 blocks of 64 threads and 256 bytes of dynamic shared memory. `in` counts from 0 to 255, `out`
// and `work` are 256 zeros, and `n` is 256. A kernel whose name starts with `grid_` is launched cooperatively, and one
// with `slice_` gets `in` and `out` as the halves of one array. A finding must name the line that is marked `// here`.
#pragma once

#include <assert.h>
#include <cooperative_groups.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

#define CLEAN(name) extern "C" __global__ void name(const float* in, float* out, int* work, int n)
#define FAULTY(kind, name) CLEAN(name)

#define T int(threadIdx.x)
#define I int(blockIdx.x * 64 + threadIdx.x)
#define ALL 0xffffffff

#define COPY_ASYNC(to, from) \
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from) : "memory")
#define COMMIT_COPIES() asm volatile("cp.async.commit_group;")
#define AWAIT_COPIES(left) asm volatile("cp.async.wait_group %0;" ::"n"(left) : "memory")
