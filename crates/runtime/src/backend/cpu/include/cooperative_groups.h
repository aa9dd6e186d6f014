// Cooperative groups: the grid, the block, and groups of lanes within a warp.
#pragma once

namespace cooperative_groups {

// Any group, for functions that take one without being templates.
class thread_group {
public:
    // A mask of zero stands for the whole block.
    explicit thread_group(unsigned int mask, unsigned int group_rank = 0, unsigned int group_count = 1)
        : mask(mask), group_rank(group_rank), group_count(group_count) {}

    KERNSMITH_BARRIER void sync(KERNSMITH_SITE) const { mask ? __syncwarp(mask, site) : __syncthreads(site); }
    unsigned long long size() const { return mask ? __popc(mask) : blockDim.x * blockDim.y * blockDim.z; }
    unsigned long long num_threads() const { return size(); }
    unsigned long long thread_rank() const {
        return mask ? __popc(mask & ((1u << kernsmith::lane()) - 1)) : kernsmith::thread_rank();
    }

    unsigned int mask, group_rank, group_count;
};

class thread_block : public thread_group {
public:
    thread_block() : thread_group(0) {}

    static KERNSMITH_BARRIER void sync(KERNSMITH_SITE) { __syncthreads(site); }
    static unsigned int thread_rank() { return kernsmith::thread_rank(); }
    static unsigned int size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned int num_threads() { return size(); }
    static dim3 group_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
    static dim3 thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
    static dim3 dim_threads() { return {blockDim.x, blockDim.y, blockDim.z}; }
    static dim3 group_dim() { return dim_threads(); }
};

class grid_group {
public:
    static void sync(KERNSMITH_SITE) {
        if (!is_valid()) kernsmith::fail(kernsmith::Op::trap, "grid-wide sync needs a cooperative launch", site);
        kernsmith::wait(kernsmith::Op::grid_barrier, 0, 0, 0, site);
    }
    static bool is_valid() { return kernsmith::launch->is_cooperative; }
    static dim3 block_index() { return thread_block::group_index(); }
    static dim3 dim_blocks() { return {gridDim.x, gridDim.y, gridDim.z}; }
    static dim3 group_dim() { return dim_blocks(); }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() {
        return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    }
    static unsigned long long size() { return num_blocks() * thread_block::size(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() { return block_rank() * thread_block::size() + kernsmith::thread_rank(); }
};

// Lanes of one warp. Shuffles and votes count in ranks within the group, not in lanes.
class coalesced_group : public thread_group {
public:
    using thread_group::thread_group;

    unsigned int size() const { return __popc(mask); }
    unsigned int num_threads() const { return size(); }
    unsigned int thread_rank() const { return thread_group::thread_rank(); }
    unsigned int meta_group_rank() const { return group_rank; }
    unsigned int meta_group_size() const { return group_count; }

    template <class T> T shfl(T value, unsigned int rank, KERNSMITH_SITE) const {
        const unsigned int source = lane_of(rank % size());
        kernsmith::u64 words[(sizeof(T) + 7) / 8] = {};
        __builtin_memcpy(words, &value, sizeof(T));
        for (auto& word : words) word = kernsmith::shuffle(mask, word, source, site);
        __builtin_memcpy(static_cast<void*>(&value), words, sizeof(T));
        return value;
    }
    template <class T> T shfl_up(T value, unsigned int delta, KERNSMITH_SITE) const {
        return shfl(value, thread_rank() - (thread_rank() >= delta ? delta : 0), site);
    }
    template <class T> T shfl_down(T value, unsigned int delta, KERNSMITH_SITE) const {
        return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0), site);
    }

    int any(int predicate, KERNSMITH_SITE) const { return __any_sync(mask, predicate, site); }
    int all(int predicate, KERNSMITH_SITE) const { return __all_sync(mask, predicate, site); }
    unsigned int ballot(int predicate, KERNSMITH_SITE) const { return ranks_of(__ballot_sync(mask, predicate, site)); }
    template <class T> unsigned int match_any(T value, KERNSMITH_SITE) const {
        return ranks_of(__match_any_sync(mask, value, site));
    }
    template <class T> unsigned int match_all(T value, int& same, KERNSMITH_SITE) const {
        return ranks_of(__match_all_sync(mask, value, &same, site));
    }

    unsigned int lane_of(unsigned int rank) const {
        const unsigned int first = __builtin_ctz(mask), run = mask >> first;
        return (run & (run + 1)) == 0 ? first + rank : __fns(mask, 0, rank + 1);
    }

private:
    unsigned int ranks_of(unsigned int lanes) const {
        unsigned int ranks = 0;
        for (unsigned int rank = 0; rank < size(); ++rank) ranks |= (lanes >> lane_of(rank) & 1) << rank;
        return ranks;
    }
};

template <unsigned int Size, class Parent = void> class thread_block_tile;

template <unsigned int Size> class thread_block_tile<Size, void> : public coalesced_group {
    static_assert(Size > 0 && (Size & (Size - 1)) == 0, "a tile's size must be a power of two");

public:
    explicit thread_block_tile(const thread_group& parent)
        : coalesced_group((0xffffffffu >> (32 - Size)) << (kernsmith::lane() & -Size), parent.thread_rank() / Size,
                          (parent.size() + Size - 1) / Size) {
#ifdef KERNSMITH_WHOLE_PROGRAM
        // The program may never launch this kernel.
        if (Size > 32) kernsmith::fail(kernsmith::Op::trap, "a tile of more than 32 threads cannot run on the CPU", {__FILE__, __LINE__});
#else
        // unsupported.rs looks for these words, and refuses the kernels that lead here.
        static_assert(Size <= 32, "a tile of more than 32 threads cannot run on the CPU");
#endif
    }

    static constexpr unsigned int size() { return Size; }
    static constexpr unsigned int num_threads() { return Size; }
    static unsigned int thread_rank() { return kernsmith::thread_rank() % Size; }

    template <class T> T shfl_xor(T value, unsigned int flip, KERNSMITH_SITE) const {
        return shfl(value, thread_rank() ^ flip, site);
    }
};

template <unsigned int Size, class Parent> class thread_block_tile : public thread_block_tile<Size, void> {
public:
    using thread_block_tile<Size, void>::thread_block_tile;
};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }
// Only tiles of more than 32 threads would use this memory.
template <unsigned int most_threads = 1024> struct block_tile_memory {};
template <unsigned int most_threads> thread_block this_thread_block(block_tile_memory<most_threads>&) { return {}; }
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(this_thread_block()); }
inline coalesced_group coalesced_threads(KERNSMITH_SITE) { return coalesced_group(__activemask(site)); }

template <unsigned int Size, class Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
    return thread_block_tile<Size, Parent>(parent);
}

inline coalesced_group tiled_partition(const thread_group& parent, unsigned int size) {
    const unsigned int rank = parent.thread_rank();
    const coalesced_group lanes(parent.mask ? parent.mask : 0xffffffff);
    const unsigned int first = lanes.thread_rank() / size * size;
    unsigned int mask = 0;
    for (unsigned int at = first; at < first + size && at < lanes.size(); ++at) mask |= 1u << lanes.lane_of(at);
    return coalesced_group(mask, rank / size, (parent.size() + size - 1) / size);
}

template <class Label> coalesced_group labeled_partition(const coalesced_group& parent, Label label, KERNSMITH_SITE) {
    return coalesced_group(__match_any_sync(parent.mask, label, site));
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool side, KERNSMITH_SITE) {
    return labeled_partition(parent, side, site);
}

KERNSMITH_BARRIER void sync(const thread_group& group, KERNSMITH_SITE) { group.sync(site); }
inline void sync(const grid_group& grid, KERNSMITH_SITE) { grid.sync(site); }
template <class Group> auto thread_rank(const Group& group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group& group) { return group.size(); }

}  // namespace cooperative_groups
