// What fences and flags have made known to a thread: for some threads, warps and blocks, a time before which all
// their accesses are ordered before its own.
//
// These are vector clocks, kept as binary tries that are never changed and share their parts. Joining two costs as
// much as they differ, so a counter that a million threads add to stays cheap.
#pragma once

#include "containers.h"

namespace kernsmith_replay::check {

struct Clock {
    // A leaf has its key and no bit. A branch has the bits above `bit` that its keys share, and parts them by `bit`.
    u64 key, bit;
    union {
        u32 time;
        const Clock* sides[2];
    };

    bool covers(u64 other) const { return bit ? (other & -(bit << 1)) == key : other == key; }
};

// All are dropped together at the end of a launch.
constexpr Size clocks_in_chunk = 4096;
inline List<Clock*> clock_chunks;
inline Size clock_count;

inline Clock* new_clock(u64 key, u64 bit) {
    const Size number = clock_count++;
    if (number / clocks_in_chunk == clock_chunks.count) {
        clock_chunks.push(expect_memory(static_cast<Clock*>(malloc(clocks_in_chunk * sizeof(Clock)))));
    }
    Clock* const clock = clock_chunks[number / clocks_in_chunk] + number % clocks_in_chunk;
    clock->key = key, clock->bit = bit;
    return clock;
}

inline const Clock* branch(u64 key, u64 bit, const Clock* low, const Clock* high) {
    Clock* const clock = new_clock(key & -(bit << 1), bit);
    clock->sides[0] = low, clock->sides[1] = high;
    return clock;
}

// The later of each time. Where that is one of the two, it is given as it is.
inline const Clock* join(const Clock* a, const Clock* b) {
    if (!a || !b || a == b) return a ? a : b;
    if (a->bit < b->bit) return join(b, a);
    if (!a->covers(b->key)) {
        const u64 bit = u64(1) << (63 - __builtin_clzll(a->key ^ b->key));
        return a->key & bit ? branch(a->key, bit, b, a) : branch(a->key, bit, a, b);
    }
    if (!a->bit) return a->time >= b->time ? a : b;
    const bool are_level = a->bit == b->bit, is_high = b->key & a->bit;
    const Clock* const low = join(a->sides[0], are_level ? b->sides[0] : is_high ? nullptr : b);
    const Clock* const high = join(a->sides[1], are_level ? b->sides[1] : is_high ? b : nullptr);
    if (low == a->sides[0] && high == a->sides[1]) return a;
    return are_level && low == b->sides[0] && high == b->sides[1] ? b : branch(a->key, a->bit, low, high);
}

inline const Clock* with_time(const Clock* clock, u64 key, u32 time) {
    Clock* const leaf = new_clock(key, 0);
    leaf->time = time;
    return join(clock, leaf);
}

inline u32 time_in(const Clock* clock, u64 key) {
    while (clock && clock->bit) clock = clock->sides[(key & clock->bit) != 0];
    return clock && clock->key == key ? clock->time : 0;
}

}  // namespace kernsmith_replay::check
