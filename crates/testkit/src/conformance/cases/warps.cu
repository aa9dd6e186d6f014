// Warp operations with widths and masks, in warps that are partial, divergent or partly gone.
#define FULL 0xffffffffu

__global__ void shuffle_widths(const int* in, int* out, int width) {
    const int value = in[threadIdx.x];
    out += 5 * threadIdx.x;
    out[0] = __shfl_sync(FULL, value, 3 * threadIdx.x + 1, width);
    out[1] = __shfl_up_sync(FULL, value, 3, width);
    out[2] = __shfl_down_sync(FULL, value, 2, width);
    out[3] = __shfl_xor_sync(FULL, value, 9, width);
    out[4] = __shfl_xor_sync(FULL, value * 0x100000001ll, 1) / 0x100000001ll;
}

// A two-dimensional block whose last warp is not full.
__global__ void votes(const int* in, unsigned* out) {
    const int rank = threadIdx.y * blockDim.x + threadIdx.x, value = in[rank];
    const int lanes = min(32, (int)(blockDim.x * blockDim.y) - rank / 32 * 32);
    const unsigned mask = FULL >> (32 - lanes);
    int same;
    out += 6 * rank;
    out[0] = __ballot_sync(mask, value & 2);
    out[1] = __any_sync(mask, value == 7) != 0;
    out[2] = __all_sync(mask, value < 7) != 0;
    out[3] = __match_any_sync(mask, value);
    out[4] = __match_all_sync(mask, value / 7, &same);
    out[5] = __syncthreads_and(value >= 0) && !__syncthreads_and(value > 0) && same;
}

// The two sides of a branch each shuffle among themselves, a different number of times.
__global__ void divergent_halves(const int* in, int* out) {
    int value = in[threadIdx.x];
    if (threadIdx.x & 1) {
        for (int flip = 2; flip < 32; flip *= 2) value += __shfl_xor_sync(0xaaaaaaaa, value, flip);
    } else {
        value = __shfl_sync(0x55555555, value, 30);
    }
    __syncwarp();
    out[threadIdx.x] = value - __shfl_xor_sync(FULL, value, 1);
}

__device__ int fold_warp(int value, int which) {
#if __CUDA_ARCH__ >= 800
    switch (which) {
    case 0: return __reduce_add_sync(FULL, value);
    case 1: return __reduce_min_sync(FULL, value);
    case 2: return __reduce_max_sync(FULL, value);
    case 3: return __reduce_max_sync(FULL, (unsigned)value);
    case 4: return __reduce_and_sync(FULL, value | 0x5a);
    case 5: return __reduce_or_sync(FULL, value & 0x5a);
    default: return __reduce_xor_sync(FULL, value);
    }
#else
    value = which == 4 ? value | 0x5a : which == 5 ? value & 0x5a : value;
    for (int flip = 1; flip < 32; flip *= 2) {
        const int other = __shfl_xor_sync(FULL, value, flip);
        const int results[] = {value + other, min(value, other), max(value, other), (int)umax(value, other),
                               value & other, value | other, value ^ other};
        value = results[which];
    }
    return value;
#endif
}

__global__ void warp_folds(const int* in, int* out) {
    for (int which = 0; which < 7; ++which) out[7 * threadIdx.x + which] = fold_warp(in[threadIdx.x], which);
}

// Right for whichever lanes happen to be active together.
__global__ void aggregated_counts(const int* keys, int* counts, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n || keys[i] == 0) return;
    const unsigned peers = __match_any_sync(__activemask(), keys[i]);
    if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(&counts[keys[i]], __popc(peers));
}

// The first warp and the last threads return before the barrier that the others use.
__global__ void early_exits(const int* in, int* out, int end) {
    __shared__ int staged[128];
    if (threadIdx.x < 32 || threadIdx.x >= end) return;
    staged[threadIdx.x] = in[blockIdx.x * 128 + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * (end - 32) + threadIdx.x - 32] = staged[end + 31 - threadIdx.x];
}
