// Which accesses happen before which: through barriers, meetings of lanes, and a fence followed by a flag.
#pragma once

#include "state.h"

namespace kernsmith_replay::check {

inline u64 thread_key(u64 ordinal, u32 rank) { return ordinal << 11 | rank; }
inline u64 warp_key(u64 ordinal, u32 rank) { return ordinal << 11 | 1024 | rank / 32; }
inline u64 block_key(u64 ordinal) { return ordinal << 11 | 2047; }

// True only if the running thread comes after that access, and enough for most accesses.
KERNSMITH_INLINE bool is_plainly_ordered(Stamp stamp) {
    return stamp < hot.launch ||
           (stamp >= hot.turn && (stamp < hot.barrier || (have_one_thread(stamp, hot.me) && time_of(stamp) != end_of_time)));
}

inline bool is_of_this_block(Stamp stamp) {
    return stamp >= hot.turn || (stamp >= hot.block && turn_at(time_of(stamp)).ordinal == block->ordinal);
}

inline bool is_mine(Stamp stamp) { return stamp >= hot.launch && have_one_thread(stamp, hot.me) && is_of_this_block(stamp); }

inline bool is_ordered(Stamp stamp) {
    if (is_plainly_ordered(stamp)) return true;
    const u32 time = time_of(stamp), rank = rank_of(stamp);
    if (time == end_of_time) return false;
    if (is_of_this_block(stamp)) {
        if (stamp < hot.barrier || have_one_thread(stamp, hot.me)) return true;
        if (have_one_warp(stamp, hot.me) && (stamp < hot.warp || time < hot.thread->lane_times[rank % 32])) return true;
    }
    const Clock* const clocks[] = {hot.thread->known, block->known};
    for (const Clock* known : clocks) {
        if (!known) continue;
        const u64 ordinal = turn_at(time).ordinal, keys[] = {block_key(ordinal), thread_key(ordinal, rank), warp_key(ordinal, rank)};
        for (u64 key : keys) {
            if (time < time_in(known, key)) return true;
        }
    }
    return false;
}

inline void fence(Scope widest) {
    const u32 rank = rank_of(hot.me), time = tick();
    hot.me = at_time(time) | by_thread(rank);
    WarpNotes& warp = block->warps[rank / 32];
    const Fence made{time, warp.time, block->barrier_time, join(hot.thread->known, block->known), false};
    for (int scope = in_block; scope <= widest; ++scope) {
        hot.thread->fences[scope] = made;
        warp.fence_times[scope] = block->fence_times[scope] = time;
    }
}

// What has been passed on at each flag, to the whole grid and within each block.
inline Map<const Clock*> flags;

inline u64 flag_key(Size address, Scope scope) { return scope == in_grid ? address | 3 : mix(mix(0, address | 3), block->ordinal) | 1; }

inline bool is_flag(Size address) { return flags.find(flag_key(address, in_grid)) || flags.find(flag_key(address, in_block)); }

// A fence that another thread made counts too, once the two have met.
inline Fence* latest_fence(Scope scope) {
    Fence* latest = &hot.thread->fences[scope];
    Fence* const others[] = {&block->warps[rank_of(hot.me) / 32].fences[scope], &block->fences[scope]};
    for (Fence* other : others) latest = other->time > latest->time ? other : latest;
    return latest->time ? latest : nullptr;
}

inline const Clock* released_by(Fence& fence) {
    if (fence.has_own_times) return fence.known;
    const u32 rank = rank_of(hot.me);
    const Clock* own = with_time(nullptr, block_key(block->ordinal), fence.barrier_time);
    if (fence.warp_time > fence.barrier_time) own = with_time(own, warp_key(block->ordinal, rank), fence.warp_time);
    if (fence.time > fence.warp_time) {
        own = with_time(own, thread_key(block->ordinal, rank), fence.time);
        for (u32 lane = 0; lane < 32; ++lane) {
            const u32 met = hot.thread->lane_times[lane], time = met < fence.time ? met : fence.time;
            if (time > fence.warp_time && time > fence.barrier_time) own = with_time(own, thread_key(block->ordinal, rank / 32 * 32 + lane), time);
        }
    }
    fence.has_own_times = true;
    return fence.known = join(fence.known, own);
}

inline void release(Size address, bool is_shared) {
    if (!block->fence_times[in_block]) return;
    Fence *const near = latest_fence(in_block), *const far = is_shared ? nullptr : latest_fence(in_grid);
    const auto pass_on = [=](Fence& fence, Scope scope) {
        const Clock*& passed = flags[flag_key(address, scope)];
        passed = join(passed, released_by(fence));
    };
    if (far) pass_on(*far, in_grid);
    if (near && (!far || near->time > far->time)) pass_on(*near, in_block);
}

inline void acquire(Size address) {
    for (int scope = in_block; flags.count > 0 && scope <= in_grid; ++scope) {
        const Clock* const* passed = flags.find(flag_key(address, Scope(scope)));
        if (passed) hot.thread->known = join(*passed, hot.thread->known), block->threads_know = true;
    }
}

inline void order_lanes(int first, u32 group, u32 live) {
    ThreadNotes* const lanes = block->threads + first;
    WarpNotes& warp = block->warps[first / 32];
    const u32 time = tick();
    const Clock* known = nullptr;
    FOR_EACH_LANE(lane, block->threads_know ? group : 0) known = join(known, lanes[lane].known);
    FOR_EACH_LANE(lane, known ? group : 0) lanes[lane].known = known;
    for (int scope = in_block; scope <= in_grid; ++scope) {
        if (warp.fence_times[scope] <= warp.fences[scope].time) continue;
        warp.fences[scope] = {time, time, block->barrier_time, join(known, block->known), false};
    }
    if (group == live) return void(warp.time = time);
    u32 times[32] = {};
    FOR_EACH_LANE(lane, group) {
        for (int other = 0; other < 32; ++other) times[other] = times[other] > lanes[lane].lane_times[other] ? times[other] : lanes[lane].lane_times[other];
    }
    FOR_EACH_LANE(lane, group) times[lane] = time;
    FOR_EACH_LANE(lane, group) memcpy(lanes[lane].lane_times, times, sizeof times);
}

// Threads that have ended count as having arrived, as they do on a GPU.
inline void order_block(int thread_count) {
    const u32 time = block->barrier_time = tick();
    hot.barrier = at_time(time);
    for (int rank = 0; block->threads_know && rank < thread_count; ++rank) {
        block->known = join(block->known, block->threads[rank].known);
        block->threads[rank].known = nullptr;
    }
    block->threads_know = false;
    for (int scope = in_block; scope <= in_grid; ++scope) {
        if (block->fence_times[scope] > block->fences[scope].time) block->fences[scope] = {time, time, time, block->known, false};
    }
}

}  // namespace kernsmith_replay::check
