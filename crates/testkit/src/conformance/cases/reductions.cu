// Sums and extremes, by each of the well-known routes.
#include <float.h>

// No lane relies on lock-step, which would slow the CPU.
#define KERNSMITH_NO_LOCKSTEP

// The textbook way to give one extern array several types.
template <class T>
struct SharedMemory {
    __device__ operator T*() {
        extern __shared__ __align__(8) unsigned char bytes[];
        return reinterpret_cast<T*>(bytes);
    }
};

template <class T>
__global__ void sum_tree(const T* in, T* sums, unsigned n) {
    T* partial = SharedMemory<T>();
    const unsigned tid = threadIdx.x, i = blockIdx.x * blockDim.x + tid;
    partial[tid] = i < n ? in[i] : T(0);
    __syncthreads();
    for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        if (tid < stride) partial[tid] += partial[tid + stride];
        __syncthreads();
    }
    if (tid == 0) sums[blockIdx.x] = partial[0];
}

// For a block of any size.
__global__ void dot_any_block(const float* a, const float* b, float* result, int n) {
    extern __shared__ float cache[];
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) sum += a[i] * b[i];
    cache[threadIdx.x] = sum;
    for (int live = blockDim.x; live > 1; live = (live + 1) / 2) {
        __syncthreads();
        if (threadIdx.x < live / 2) cache[threadIdx.x] += cache[threadIdx.x + (live + 1) / 2];
    }
    if (threadIdx.x == 0) *result = cache[0];
}

__inline__ __device__ int warp_sum(int value) {
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__inline__ __device__ int block_sum(int value) {
    static __shared__ int of_warp[32];
    const int lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    value = warp_sum(value);
    if (lane == 0) of_warp[warp] = value;
    __syncthreads();
    value = threadIdx.x < blockDim.x / warpSize ? of_warp[lane] : 0;
    return warp == 0 ? warp_sum(value) : value;
}

__global__ void sum_shuffles(const int* in, int* total, int n) {
    int sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) sum += in[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The last warp goes on through volatile shared memory, with __syncwarp in place of lock-step.
template <unsigned BLOCK>
__global__ void sum_last_warp(const int* in, int* sums) {
    __shared__ volatile int partial[BLOCK];
    const unsigned tid = threadIdx.x;
    partial[tid] = in[blockIdx.x * BLOCK + tid];
    __syncthreads();
    for (unsigned stride = BLOCK / 2; stride >= 32; stride /= 2) {
        if (tid < stride) partial[tid] = partial[tid] + partial[tid + stride];
        __syncthreads();
    }
    if (tid >= 32) return;
    for (unsigned stride = 16; stride > 0; stride /= 2) {
        if (tid < stride) partial[tid] = partial[tid] + partial[tid + stride];
        __syncwarp();
    }
    if (tid == 0) sums[blockIdx.x] = partial[0];
}

// One launch: the block that takes the last ticket adds up what the others left.
__global__ void sum_last_block(const int* in, volatile int* partials, unsigned* tickets, int* total) {
    __shared__ bool is_last;
    const int sum = block_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x == 0) {
        partials[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(tickets, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last) {
        const int all = block_sum(threadIdx.x < gridDim.x ? partials[threadIdx.x] : 0);
        if (threadIdx.x == 0) *total = all;
    }
}

__global__ void row_argmax(const float* in, int* winners, int cols) {
    float best = -FLT_MAX;
    int where = -1;
    for (int col = threadIdx.x; col < cols; col += 32) {
        const float value = in[blockIdx.x * cols + col];
        if (value > best) best = value, where = col;
    }
    for (int flip = 16; flip; flip >>= 1) {
        const float other = __shfl_xor_sync(~0u, best, flip);
        const int other_where = __shfl_xor_sync(~0u, where, flip);
        if (other > best || (other == best && other_where < where)) best = other, where = other_where;
    }
    if (threadIdx.x == 31) winners[blockIdx.x] = where;
}
