// How a tile of a one-pass scan learns the total of the tiles before it, in an order that timing cannot change.
//
// Tiles form groups of `radix`, those form larger groups, and so on. Each tile posts its total, and the last tile of a
// group posts the group's. Written in base `radix`, a tile's number says how many totals it needs from each level.
// No total depends on a prefix, so the longest wait is a chain of one post for each level.
#pragma once

// No lane relies on lock-step, which would slow the CPU.
#define KERNSMITH_NO_LOCKSTEP

#include "kernsmith/start.cuh"

namespace ks {

// A total that another block may be polling. Each word carries its own flag, so no fence is needed.
struct Post {
    static constexpr int WORDS = (sizeof(Sum) + 3) / 4;
    volatile unsigned long long words[WORDS];

    KS_INLINE void write(Sum total) {
        unsigned parts[WORDS] = {};
        memcpy(parts, &total, sizeof(Sum));
        KS_UNROLL for (int w = 0; w < WORDS; w++) words[w] = 1ull << 32 | parts[w];
    }

    KS_INLINE Sum await() const {
        unsigned parts[WORDS];
        for (unsigned posted = 0; !posted;) {
            posted = 1;
            KS_UNROLL for (int w = 0; w < WORDS; w++) {
                const unsigned long long word = words[w];
                parts[w] = word;
                posted &= word >> 32;
            }
        }
        Sum total;
        memcpy(&total, parts, sizeof(Sum));
        return total;
    }
};

// The scratch memory starts as zeros. Its first word hands out tiles, so that every earlier tile has started.
KS_INLINE unsigned take_ticket(const Arguments& arguments) {
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(static_cast<unsigned*>(arguments.scratch), 1u);
    __syncthreads();
    return ticket;
}

// Every thread calls this with the total of its line in this tile. A line has at least 8 runs.
// Other threads may still be reading `exchange[0]`.
KS_INLINE Sum look_back(
    const Geometry& geometry, const Arguments& arguments, const Tile& tile, const Seat& seat, Sum total,
    Sum (&exchange)[2][THREADS]
) {
    const int bits = seat.runs >= 16 ? 4 : 3, last = (1 << bits) - 1;
    const unsigned segments = geometry.segments;
    const Index strip = Index(tile.plane) * geometry.strips + tile.strip;
    const Index posts_in_strip = segments + segments / 7;
    Post* const posts = static_cast<Post*>(arguments.scratch) + 1 + (strip * posts_in_strip << geometry.line_shift);
    const auto post = [&](int level, unsigned group) -> Post& {
#pragma unroll 1
        for (int below = 0; below < level; below++) group += segments >> below * bits;
        return posts[(Index(group) << geometry.line_shift) + seat.lane];
    };

    int side = 0;
    const auto earlier_in_group = [&](int level) {
        const unsigned own = tile.segment >> level * bits;
        const int count = own & last;
        Sum sum = neutral();
        if (count == 0) return sum;
        side ^= 1;
        if (seat.run < count) exchange[side][threadIdx.x] = post(level, own - count + seat.run).await();
        __syncthreads();
        const Sum* seen = &exchange[side][threadIdx.x - seat.run * seat.next_run];
#pragma unroll 4
        for (int run = 0; run < count; run++) sum = merge(sum, run > 0, seen[run * seat.next_run]);
        return sum;
    };

    // First the levels at which this tile ends a group, since others wait for those.
    Sum near = neutral();
    int level = 0;
    if (seat.run == 0) post(0, tile.segment).write(total);
    for (; (tile.segment >> level * bits & last) == last; level++) {
        near = merge(earlier_in_group(level), true, near, level > 0);
        if (seat.run == 0) post(level + 1, tile.segment >> (level + 1) * bits).write(combine(near, total));
    }
    // Then the rest from the top, where the posts are oldest.
    Sum far = neutral();
    bool has_far = false;
    for (int above = (31 - __clz(tile.segment | 1)) / bits; above >= level; above--) {
        const bool has_earlier = tile.segment >> above * bits & last;
        far = merge(far, has_far, earlier_in_group(above), has_earlier);
        has_far |= has_earlier;
    }
    return merge(far, has_far, near, level > 0);
}

}  // namespace ks
