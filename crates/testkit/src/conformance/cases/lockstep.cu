// Lanes that pass values through volatile memory with no __syncwarp, and threads that spin on it.

__device__ void add_up_warp(volatile int* values, int lane) {
    for (int distance = 32; distance > 0; distance /= 2) values[lane] += values[lane + distance];
}

__global__ void sum_in_step(const int* in, int* sums) {
    __shared__ int values[128];
    const int rank = threadIdx.x;
    values[rank] = in[blockIdx.x * 128 + rank];
    __syncthreads();
    if (rank < 64) values[rank] += values[rank + 64];
    __syncthreads();
    if (rank < 32) add_up_warp(values, rank);
    if (rank == 0) sums[blockIdx.x] = values[0];
}

// Each warp has 16 zeros before its values, so that every lane takes every step.
__global__ void scan_in_step(const int* in, int* out) {
    __shared__ volatile int padded[2][48];
    const int lane = threadIdx.x % 32;
    volatile int* own = &padded[threadIdx.x / 32][16 + lane];
    own[-16] = 0;
    own[0] = in[threadIdx.x];
    for (int distance = 1; distance < 32; distance *= 2) own[0] += own[-distance];
    out[threadIdx.x] = own[0];
}

// Each thread waits for the one after it, in its own warp or the next.
__global__ void wait_for_later_thread(volatile int* turn, int* order) {
    const int place = blockDim.x - 1 - threadIdx.x;
    while (*turn != place) {}
    order[place] = threadIdx.x;
    *turn = place + 1;
}
