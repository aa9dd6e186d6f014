// Kernels whose results show how their threads were run.

// Each block has a different first thread to reach the barrier, and some have none.
__global__ void late_barrier(int* out) {
    const int rank = threadIdx.y * blockDim.x + threadIdx.x, block = blockIdx.y * gridDim.x + blockIdx.x;
    atomicAdd(&out[2 * block], 1);
    if (rank >= block) out[2 * block + 1] = __syncthreads_count(1);
}

__global__ void many_blocks(int* out) {
    if (blockIdx.x % 100000 == 0) {
        const int other = __shfl_xor_sync(0x3, (int)threadIdx.x, 1);
        atomicAdd(out, other);
    }
    if (blockIdx.x == gridDim.x - 1) out[1 + threadIdx.x] = blockIdx.x;
}

__global__ void active_lanes(int* out) {
    if (threadIdx.x % 4 == 0) out[0] = __activemask();
    out[1] = __activemask();
}

// The first warp spins, meeting only itself, until the second has run.
__global__ void spinning_warp(int* out) {
    volatile int* flag = out;
    if (threadIdx.x == 32) *flag = 7;
    if (threadIdx.x < 32) {
        while (!__any_sync(0xffffffff, *flag)) {}
        out[1] = *flag;
    }
}

__global__ void large_locals(int* out) {
    volatile int local[120000];
    local[0] = threadIdx.x, local[119999] = 1;
    __syncthreads();
    out[threadIdx.x] = local[0] + local[119999];
}

__device__ int launches;
__global__ void count_launches(int* out) { *out = ++launches; }

__global__ void own_shared_memory(int* out) {
    __shared__ int fixed[32];
    extern __shared__ int dynamic[];
    fixed[threadIdx.x] = dynamic[threadIdx.x] = blockIdx.x;
    for (int i = 0; i < 20; ++i) __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = fixed[31] + dynamic[31];
}

// Full blocks skip this check, and the others must not. Past it, every thread still meets the rest.
template <class Limit>
__global__ void guarded(int* out, Limit n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    out[i] += 1;
    if (blockIdx.x == 2) __syncthreads();
}
