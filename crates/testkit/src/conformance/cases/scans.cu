// Prefix sums, compaction and sorting.

__global__ void scan_double_buffered(const int* in, int* out) {
    extern __shared__ int buffers[];
    const int tid = threadIdx.x, n = blockDim.x;
    int from = 0;
    buffers[tid] = in[blockIdx.x * n + tid];
    __syncthreads();
    for (int offset = 1; offset < n; offset *= 2, from = n - from) {
        buffers[n - from + tid] = buffers[from + tid] + (tid >= offset ? buffers[from + tid - offset] : 0);
        __syncthreads();
    }
    out[blockIdx.x * n + tid] = buffers[from + tid];
}

// Exclusive, by a sweep up a tree and a sweep down. Each thread has two elements.
__global__ void scan_work_efficient(const int* in, int* out, int n) {
    extern __shared__ int tree[];
    const int tid = threadIdx.x;
    tree[2 * tid] = in[2 * tid];
    tree[2 * tid + 1] = in[2 * tid + 1];
    for (int span = 2; span <= n; span *= 2) {
        __syncthreads();
        const int right = span * (tid + 1) - 1;
        if (right < n) tree[right] += tree[right - span / 2];
    }
    if (tid == 0) tree[n - 1] = 0;
    for (int span = n; span >= 2; span /= 2) {
        __syncthreads();
        const int right = span * (tid + 1) - 1;
        if (right < n) {
            const int left = tree[right - span / 2];
            tree[right - span / 2] = tree[right];
            tree[right] += left;
        }
    }
    __syncthreads();
    out[2 * tid] = tree[2 * tid];
    out[2 * tid + 1] = tree[2 * tid + 1];
}

__device__ __forceinline__ unsigned warp_scan(unsigned value) {
#pragma unroll
    for (int offset = 1; offset < 32; offset <<= 1) {
        const unsigned before = __shfl_up_sync(0xffffffff, value, offset);
        if ((threadIdx.x & 31) >= offset) value += before;
    }
    return value;
}

// One pass over the whole array: each block waits for the running total of the block before it.
__global__ void scan_chained(const unsigned* in, unsigned* out, unsigned* ticket, unsigned long long* totals) {
    __shared__ unsigned of_warp[32], tile, carry;
    if (threadIdx.x == 0) tile = atomicAdd(ticket, 1);
    __syncthreads();
    const unsigned i = tile * blockDim.x + threadIdx.x, warp = threadIdx.x / 32;
    unsigned sum = warp_scan(in[i]);
    if (threadIdx.x % 32 == 31) of_warp[warp] = sum;
    __syncthreads();
    for (unsigned earlier = 0; earlier < warp; ++earlier) sum += of_warp[earlier];
    if (threadIdx.x == blockDim.x - 1) {
        unsigned long long before = 0;
        while (tile > 0 && (before = atomicAdd(&totals[tile - 1], 0)) == 0) {}
        carry = (unsigned)before;
        atomicExch(&totals[tile], 1ull << 32 | (carry + sum));
    }
    __syncthreads();
    out[i] = carry + sum;
}

__global__ void keep_positive(const int* in, int* out, int* count, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x & 31;
    const bool keep = i < n && in[i] > 0;
    const unsigned keepers = __ballot_sync(0xffffffff, keep);
    if (!keep) return;
    const int leader = __ffs(keepers) - 1;
    int first = 0;
    if (lane == leader) first = atomicAdd(count, __popc(keepers));
    out[__shfl_sync(keepers, first, leader) + __popc(keepers & ((1u << lane) - 1))] = in[i];
}

template <typename T>
__device__ void swap(T& a, T& b) {
    T kept = a;
    a = b;
    b = kept;
}

__global__ void bitonic_sort(float* values) {
    __shared__ float keys[512];
    const unsigned tid = threadIdx.x;
    keys[tid] = values[blockIdx.x * blockDim.x + tid];
    __syncthreads();
    for (unsigned size = 2; size <= blockDim.x; size <<= 1) {
        for (unsigned stride = size / 2; stride > 0; stride >>= 1) {
            const unsigned partner = tid ^ stride;
            if (partner > tid && (keys[tid] > keys[partner]) == ((tid & size) == 0)) swap(keys[tid], keys[partner]);
            __syncthreads();
        }
    }
    values[blockIdx.x * blockDim.x + tid] = keys[tid];
}

// Goes on until a barrier's vote says that no thread swapped.
__global__ void odd_even_sort(int* values, int n) {
    int swapped;
    do {
        swapped = 0;
        for (int phase = 0; phase < 2; ++phase) {
            const int i = 2 * threadIdx.x + phase;
            if (i + 1 < n && values[i] > values[i + 1]) swap(values[i], values[i + 1]), swapped = 1;
            __syncthreads();
        }
    } while (__syncthreads_or(swapped));
}
