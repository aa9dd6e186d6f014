// Kernels that go wrong in block 5. The tests quote their line numbers.
#include <cassert>
#include <cstdio>

__global__ void barrier_against_shuffle(int* out) {
    if (blockIdx.x != 5) return;
    if (threadIdx.x < 16 || threadIdx.x >= 32) __syncthreads();
    else out[0] = __shfl_sync(0xffffffff, 1, 0);
}

__global__ void different_masks(int*) {
    if (blockIdx.x == 5) __syncwarp(threadIdx.x == 0 ? 0x3 : 0x7);
}

__global__ void outside_own_mask(int* out) {
    if (blockIdx.x == 5) out[0] = __ballot_sync(0xffff, 1);
}

__global__ void asserts(int* out) {
    __syncthreads();
    assert(blockIdx.x != 5 || threadIdx.y < 2);
}

__global__ void traps(int*) {
    if (blockIdx.x == 5 && threadIdx.x == 7) __trap();
}

// Block 0 never raises the flag for which the others wait.
__global__ void strands_other_blocks(int* flag) {
    if (blockIdx.x == 0) {
        for (int i = 0; i < 100000; ++i) __nanosleep(1);
        __trap();
    }
    while (atomicAdd(flag, 0) == 0) {}
}

__global__ void sound(int* out) {
    const int threads = __syncthreads_count(1);
    if (threadIdx.x == 0) out[blockIdx.x] = threads;
}

__global__ void prints(int*) {
    printf("thread %u says %.1f and %s\n", threadIdx.x, 2.5f, "hello");
}
