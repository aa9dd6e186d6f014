// PTX's shuffles, and its barriers for part of a block.
#pragma once

#include "types.h"

namespace kernsmith::ptx {

enum class Shuffle { up, down, bfly, idx };

// `bounds` holds the last lane that may be read, and above it the bits that number a segment of the warp.
inline u32 shuffle_within(Shuffle how, u32 value, u32 operand, u32 bounds, u32 mask, bool& is_inside, Site site) {
    const int self = lane(), step = operand & 31, segment = bounds >> 8 & 31;
    const int first = self & segment, limit = first | (bounds & 31 & ~segment);
    const int source = how == Shuffle::up     ? self - step
                       : how == Shuffle::down ? self + step
                       : how == Shuffle::bfly ? self ^ step
                                              : first | (step & ~segment);
    is_inside = how == Shuffle::up ? source >= limit : source <= limit;
    return shuffle(mask, value, is_inside ? source : self, site);
}

template <class T> inline u32 match_all(u32 mask, T value, bool& is_same, Site site) {
    int same;
    const u32 lanes = __match_all_sync(mask, value, &same, site);
    is_same = same;
    return lanes;
}

struct NamedBarriers {
    bool is_in_use;
    u32 block[3], warps[16], round[16];
};
static thread_local NamedBarriers named_barriers;

// Unlike __syncthreads, PTX's barrier may be reached at several places.
inline void whole_barrier(Site site) { wait(Op::barrier, 0, 0, 1, site); }

inline void await_own_block(Site site) { wait(Op::pause, 0, 0, 1, site); }

// Whole warps arrive, and count as 32 threads each.
inline void named_barrier(u32 number, u32 threads, bool waits, Site site) {
    NamedBarriers& all = named_barriers;
    const u32 lanes = __ballot_sync(~0u, 1, site);
    if (!all.is_in_use || all.block[0] != blockIdx.x || all.block[1] != blockIdx.y || all.block[2] != blockIdx.z) {
        all = {true, {blockIdx.x, blockIdx.y, blockIdx.z}, {}, {}};
    }
    __threadfence_block();
    if (lane() == u32(__builtin_ctz(lanes))) {
        const u32 round = all.round[number %= 16];
        KERNSMITH_OBSERVE(signal, &all.round[number]);
        if (++all.warps[number] * 32 >= threads) all.warps[number] = 0, ++all.round[number];
        for (u32 turns = 0; waits && all.round[number] == round; ++turns) {
            if (turns == 1 << 24) fail(Op::assertion, "enough threads arrive at a named barrier", site);
            await_own_block(site);
        }
        if (waits) KERNSMITH_OBSERVE(acquire, &all.round[number]);
    }
    __syncwarp(~0u, site);
}

// An mbarrier has its phase in the top bit, then the arrivals that it still awaits, and in the low word those of each phase.
inline u32 pending_count(u64 state) { return state >> 32 & 0xfffff; }

inline void start_barrier(char* address, u32 count) {
    __atomic_store_n(reinterpret_cast<u64*>(address), join(count, count), __ATOMIC_RELEASE);
}

inline u64 arrive(char* address, u32 count, bool leaves) {
    KERNSMITH_OBSERVE(block_release);
    return atomic_update(reinterpret_cast<u64*>(address), [=](u64 state) {
        state -= join(leaves ? count : 0, count);
        return pending_count(state) ? state : (state ^ 1ull << 63) | state << 32;
    });
}

// A thread that asks too early stands aside for those that it waits for.
inline bool has_passed(char* address, u64 phase, Site site) {
    if (__atomic_load_n(reinterpret_cast<u64*>(address), __ATOMIC_ACQUIRE) >> 63 != phase) return true;
    await_own_block(site);
    return false;
}

}  // namespace kernsmith::ptx
