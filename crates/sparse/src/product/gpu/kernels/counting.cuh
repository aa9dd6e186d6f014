// Counting and searching, for the kernels that plan. None of it depends on the order in which threads run.

struct Count { unsigned before, total; };

// The sums of `own` over the earlier threads of the block, and over all. Every thread must call this.
__device__ inline Count count_in_block(unsigned own) {
    __shared__ unsigned of_warp[32];
    unsigned so_far = own;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const unsigned below = __shfl_up_sync(0xffffffffu, so_far, distance);
        if (threadIdx.x % 32 >= distance) so_far += below;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = so_far;
    __syncthreads();
    Count count{so_far - own, 0};
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
        if (warp < threadIdx.x / 32) count.before += of_warp[warp];
        count.total += of_warp[warp];
    }
    return count;
}

// Turns counts into the places where they start. Every thread of the block must call this.
__device__ inline void accumulate(unsigned* counts, unsigned length, unsigned start) {
    for (unsigned done = 0; done < length; done += blockDim.x) {
        const unsigned index = done + threadIdx.x;
        const Count count = count_in_block(index < length ? counts[index] : 0);
        if (index < length) counts[index] = start + count.before;
        start += count.total;
    }
    __syncthreads();
}

// The lanes of this warp that have an item with the same key of `bits` bits. The whole warp must call this.
struct Peers {
    unsigned lanes;

    __device__ Peers(bool has_item, unsigned key, int bits) : lanes(__ballot_sync(0xffffffffu, has_item)) {
        for (int bit = 0; bit < bits; ++bit) {
            const unsigned set = __ballot_sync(0xffffffffu, key >> bit & 1);
            lanes &= key >> bit & 1 ? set : ~set;
        }
        if (!has_item) lanes = 0;
    }

    // Gives the peers consecutive places from `next`, in the order of their lanes, and moves it past them.
    __device__ unsigned take_place(unsigned& next) const {
        const unsigned rank = __popc(lanes & ((1u << threadIdx.x % 32) - 1)), first = lanes ? next : 0;
        __syncwarp();
        if (lanes && rank == 0) next = first + __popc(lanes);
        __syncwarp();
        return first + rank;
    }
};

// The first index in `low..high` for which `is_before` is false, where it is true of all before that.
template <class Test> __device__ inline size_t partition_point(size_t low, size_t high, Test is_before) {
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (is_before(middle)) low = middle + 1;
        else high = middle;
    }
    return low;
}

__device__ inline unsigned row_of(const size_t* offsets, unsigned rows, size_t entry) {
    return partition_point(0, rows, [&](size_t row) { return offsets[row + 1] <= entry; });
}

// Whether the `side` rows from `offsets` on have the same columns, at most `longest`, in whole, aligned blocks.
__device__ inline bool has_whole_blocks(const size_t* offsets, const unsigned* columns, unsigned side, unsigned longest) {
    const size_t length = offsets[1] - offsets[0];
    if (length > longest || length % side) return false;
    for (unsigned within = 1; within < side; ++within) {
        if (offsets[within + 1] - offsets[within] != length) return false;
    }
    columns += offsets[0];
    for (unsigned first = 0; first < length; first += side) {
        // Columns rise strictly, so the two ends of a run settle it.
        const unsigned low = columns[first] / side * side;
        for (const unsigned* run = columns + first; run < columns + side * length; run += length) {
            if (run[0] != low || run[side - 1] != low + side - 1) return false;
        }
    }
    return true;
}

__device__ inline size_t thread_index() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }


