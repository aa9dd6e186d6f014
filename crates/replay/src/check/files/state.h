// What the checker knows of the running launch, its blocks and their threads.
#pragma once

#include "clocks.h"

// For what runs before most accesses.
#define KERNSMITH_INLINE __attribute__((always_inline)) inline

extern "C" char __executable_start[], _end[];

namespace kernsmith_replay::check {

// One access: from the top, 30 bits of time, 10 of the thread's rank, 2 of kind, and 22 of the place in the code.
// Time ticks when threads meet, fence or change blocks, so it also tells the block.
using Stamp = u64;
constexpr u32 end_of_time = (1 << 30) - 1;
constexpr Stamp at_time(u32 time) { return Stamp(time) << 34; }
constexpr Stamp by_thread(u32 rank) { return Stamp(rank) << 24; }
constexpr u32 time_of(Stamp stamp) { return stamp >> 34; }
constexpr u32 rank_of(Stamp stamp) { return stamp >> 24 & 1023; }
constexpr u32 site_of(Stamp stamp) { return stamp & 0x3fffff; }
constexpr bool have_one_thread(Stamp a, Stamp b) { return ((a ^ b) & by_thread(1023)) == 0; }
constexpr bool have_one_warp(Stamp a, Stamp b) { return ((a ^ b) & by_thread(1023 - 31)) == 0; }

// `agreed` marks a plain write of a value that other threads wrote as well.
constexpr Stamp is_volatile = 1 << 22, is_atomic = 2 << 22, is_strong = is_volatile | is_atomic, agreed = 1 << 22;

// A call takes at least four bytes, so this still names the call that returns to `code`.
inline u32 site_at(Size code) { return site_of((code - Size(__executable_start)) >> 2); }
inline Size code_of(Stamp stamp) { return Size(__executable_start) + 4 * site_of(stamp); }

enum class Access { reads, reads_volatile, loads, writes, writes_volatile, stores, adds, updates, fences, fences_block };

struct Touch {
    Size address, size;
    Access access;
    Size code;

    bool writes() const { return access >= Access::writes; }
    bool reads() const { return access < Access::writes || access >= Access::adds; }
};

// What was ordered before a thread's latest fence. Its next atomic or volatile write passes that on.
struct Fence {
    u32 time, warp_time, barrier_time;
    const Clock* known;
    bool has_own_times;  // whether they are in `known` yet
};
enum Scope { in_block, in_grid };

struct Local {
    Size start, bytes, element;
    const char* name;
    Size declared_at, frame;  // both 0 unless it is an array
};

// An asynchronous copy that has not been waited for.
struct Copy {
    Size address, size, code;
    u32 group;
};

struct ThreadNotes {
    // A bit for each address that it has written, by a hash, and the code of its latest write since a barrier.
    u64 written;
    Size last_write, waits_at;
    // Its stack, which is followed by its arrays, and how much of the two is in use.
    Size stack, local_bytes;
    const Clock* known;
    Fence fences[2];
    Size borrowed, borrowed_bytes;
    List<Local> locals;
    List<Copy> copies;
    u32 copy_group;
    // For each lane of its warp, a time before which that lane's accesses are ordered before its own.
    u32 lane_times[32];
};

struct WarpNotes {
    u32 time;  // when all its lanes last met
    u32 fence_times[2];
    Fence fences[2];
};

struct BlockNotes {
    ThreadNotes* threads;
    int thread_room;
    List<Size> barriers_passed;

    // All from here on starts at zero.
    u64 number, ordinal;
    u32 start_time, barrier_time;
    WarpNotes warps[32];
    const Clock* known;
    bool threads_know;
    u32 fence_times[2];
    Fence fences[2];
    // The first thread at the barrier that it is gathering at, and the one that ended with the latest write in the code.
    struct {
        Size code;
        u32 line, rank;
    } arrival, leaver;
};

// From this time on, this block ran.
struct Turn {
    u32 time;
    u64 number, ordinal;
};

// A hook does nothing unless its OS thread is running a kernel's thread, and takes its quick way only in `quick`.
enum class Mode : u32 { outside, quick, careful };
inline thread_local Mode mode;

inline const Work* work;
inline BlockNotes* block;
inline List<Turn> turns;
inline u32 now;

// What each hook reads. An access with a stamp below `launch` is ordered before everything now. One from `turn` on is
// of this block, and is ordered if it is below `barrier`.
inline struct {
    Stamp me, launch, block, turn, barrier, warp;
    Size stack, local_bytes;
    ThreadNotes* thread;
    // Counts the threads that have ended, and the words of global memory that were reached for the first time.
    u64 progress;
} hot;

inline u32 tick() {
    if (++now == end_of_time) give_up("threads have met a billion times; check fewer blocks");
    return now;
}

inline const Turn& turn_at(u32 time) {
    return turns[turns.partition([=](const Turn& turn) { return turn.time <= time; }) - 1];
}

}  // namespace kernsmith_replay::check
