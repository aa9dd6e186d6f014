// The back end for the CPU: runs the blocks in order on one OS thread, with a stack for each thread that waits.
#pragma once

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "inputs.h"

#include "include/kernsmith/language.h"
#include "include/kernsmith/vector_types.h"
#include "include/kernsmith/abi.h"

namespace kernsmith_replay {

using kernsmith::Op;
using kernsmith::u32;
using kernsmith::u64;

// In launch.cu.
void run_thread(const kernsmith::Launch*, const kernsmith::Position*);

// Runs one thread after another. It is made by makecontext, and switched by _longjmp, which needs no system call.
struct Fiber {
    jmp_buf place;
    Fiber* next_idle;
};

struct Thread {
    enum { ready, waiting, returned } state;
    Fiber* fiber;
    kernsmith::Request request;
    u64 answer;
    u32 last_meeting;
};

inline Thread threads[1024];
inline int thread_count;
// For each warp, the weight of the steps that were taken since its lanes last moved together.
inline u64 waited[32];
inline Fiber *idle_fibers, *newest_fiber;
inline jmp_buf scheduler;
inline kernsmith::Launch launch;
alignas(65536) inline thread_local char dynamic_shared[(256 << 10) - 4096];

// The block, counting along x first, and the rank of the thread in it, or -1 between threads.
inline u64 running_block;
inline int running = -1;

// For a checker: the order of threads, a call before each block, and a clock that ticks whenever threads meet.
inline bool in_reverse;
inline void (*before_block)();
inline u32 now, block_start, last_barrier;

inline uint3 index_in(uint3 extent, u64 number) {
    return {u32(number % extent.x), u32(number / extent.x % extent.y), u32(number / extent.x / extent.y)};
}

[[noreturn]] inline void fail(int rank, const char* what, const char* detail = "") {
    const uint3 block = index_in(launch.grid, running_block), thread = index_in(launch.block, rank);
    const kernsmith::Site site = threads[rank].request.site;
    stop("%s:%u: %s%s, in block (%u, %u, %u), thread (%u, %u, %u)", site.file, site.line, what, detail, block.x, block.y,
         block.z, thread.x, thread.y, thread.z);
}

inline void leave_fiber(Fiber* fiber) {
    if (!_setjmp(fiber->place)) _longjmp(scheduler, 1);
}

inline u64 wait(const kernsmith::Launch*, const kernsmith::Request* request) {
    Thread& self = threads[running];
    self.request = *request;
    if (request->op == Op::trap) fail(running, request->value ? reinterpret_cast<const char*>(request->value) : "__trap() was called");
    if (request->op == Op::assertion) fail(running, "failed assertion: ", reinterpret_cast<const char*>(request->value));
    if (request->op >= Op::sync_warp && request->op <= Op::bit_xor && !(request->mask >> running % 32 & 1)) {
        fail(running, "a lane is missing from its own mask");
    }
    self.state = request->op == Op::pause ? Thread::ready : Thread::waiting;
    leave_fiber(self.fiber);
    return self.answer;
}

inline void serve() {
    Fiber* const fiber = newest_fiber;
    for (;;) {
        const kernsmith::Position position{index_in(launch.grid, running_block), index_in(launch.block, running)};
        run_thread(&launch, &position);
        threads[running].state = Thread::returned;
        fiber->next_idle = idle_fibers;
        idle_fibers = fiber;
        leave_fiber(fiber);
    }
}

[[noreturn]] inline void start_fiber(Thread& thread) {
    // CUDA allows a thread 512 KB of locals. The lowest page is a guard.
    constexpr Size stack_bytes = 640 << 10;
    void* stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED || mprotect(stack, 4096, PROT_NONE) != 0) stop("out of memory for the stacks of threads");
    thread.fiber = newest_fiber = new Fiber;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {};
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = stack_bytes;
    makecontext(&context, serve, 0);
    setcontext(&context);
    stop("cannot start a thread");
}

// Runs a thread until it waits or returns.
inline void resume(int rank) {
    running = rank;
    if (!_setjmp(scheduler)) {
        Thread& thread = threads[running];
        if (!thread.fiber && !idle_fibers) start_fiber(thread);
        if (!thread.fiber) thread.fiber = idle_fibers, idle_fibers = idle_fibers->next_idle;
        _longjmp(thread.fiber->place, 1);
    }
    running = -1;
}

#define FOR_EACH_LANE(lane, mask) for (u32 rest_ = (mask), lane; rest_ && (lane = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)

inline const kernsmith::Step& step_of(const Thread& thread) { return *reinterpret_cast<const kernsmith::Step*>(thread.request.value); }

inline u64 answer_for(const Thread* warp, u32 group, u32 own) {
    const kernsmith::Request& mine = warp[own].request;
    if (mine.op == Op::active_mask) return group;
    if (mine.op == Op::shuffle) return group >> mine.source % 32 & 1 ? warp[mine.source % 32].request.value : 0;
    u64 answer = mine.op == Op::min ? ~0ull : 0;
    FOR_EACH_LANE(lane, mine.op == Op::sync_warp || mine.op == Op::step ? 0 : group) {
        const u64 value = warp[lane].request.value;
        switch (mine.op) {
        case Op::ballot: answer |= u64(value != 0) << lane; break;
        case Op::match: answer |= u64(value == mine.value) << lane; break;
        case Op::add: answer += value; break;
        case Op::min: answer = value < answer ? value : answer; break;
        case Op::bit_or: answer |= value; break;
        default: answer ^= value;
        }
    }
    return answer;
}

inline void release(Thread* warp, u32 group) {
    ++now;
    FOR_EACH_LANE(lane, group) {
        warp[lane].answer = answer_for(warp, group, lane);
        warp[lane].state = Thread::ready;
        const Op op = warp[lane].request.op;
        if (op == Op::step ? step_of(warp[lane]).is_access : op != Op::active_mask) warp[lane].last_meeting = now;
    }
}

// Negative if `a` is further behind than `b`.
inline int compare(const kernsmith::Step& a, const kernsmith::Step& b) {
    for (u32 i = 0; i < a.length && i < b.length; ++i) {
        if (a.path[i] != b.path[i]) return a.path[i] < b.path[i] ? -1 : 1;
    }
    return int(a.length) - int(b.length);
}

// The lanes that are furthest behind take a step. If they seem to be spinning, so do the others.
inline void release_step(Thread* warp, u32 stepping) {
    u32 group = 0;
    FOR_EACH_LANE(lane, stepping) {
        const int order = group ? compare(step_of(warp[lane]), step_of(warp[__builtin_ctz(group)])) : 0;
        if (order <= 0) group = (order == 0 ? group : 0) | 1u << lane;
    }
    u64 weight = 0, &total = waited[(warp - threads) / 32];
    FOR_EACH_LANE(lane, group) weight += step_of(warp[lane]).weight;
    total = group == stepping ? 0 : total + weight;
    const bool gives_way = weight > 0 && total > kernsmith::patience;
    FOR_EACH_LANE(lane, gives_way ? stepping : 0) {
        step_of(warp[lane]).parting = group >> lane & 1 ? kernsmith::Parting::behind : kernsmith::Parting::ahead;
    }
    release(warp, gives_way ? stepping : group);
}

// Releases the groups of lanes whose members have all arrived. Lanes that have returned count as arrived.
inline bool meet(Thread* warp, int lanes) {
    u32 live = 0, meeting = 0, converging = 0, stepping = 0, earliest = ~0u;
    for (int lane = 0; lane < lanes; ++lane) {
        const kernsmith::Request& request = warp[lane].request;
        if (warp[lane].state != Thread::returned) live |= 1u << lane;
        if (warp[lane].state != Thread::waiting || request.op == Op::barrier) continue;
        if (request.op == Op::step) stepping |= 1u << lane;
        else if (request.op != Op::active_mask) meeting |= 1u << lane;
        else if (request.site.line == earliest) converging |= 1u << lane;
        else if (request.site.line < earliest) earliest = request.site.line, converging = 1u << lane;
    }
    bool released = false;
    FOR_EACH_LANE(first, meeting) {
        const u32 group = warp[first].request.mask & live;
        bool all_here = (group & ~meeting) == 0;
        FOR_EACH_LANE(lane, all_here ? group : 0) {
            all_here &= warp[lane].request.op == warp[first].request.op && (warp[lane].request.mask & live) == group;
        }
        if (all_here) release(warp, group), meeting &= ~group, released = true;
    }
    // Once nothing else can move, the lanes at the earliest __activemask are the active ones.
    if (!released && converging) release(warp, converging), released = true;
    if (!released && stepping) release_step(warp, stepping), released = true;
    return released;
}

// A warp runs on while its lanes meet only each other, but stands aside in the end, in case it waits for another.
inline void take_turn(int first) {
    const int lanes = thread_count - first < 32 ? thread_count - first : 32;
    for (int meetings = 0; meetings < 64; ++meetings) {
        for (int step = 0; step < lanes; ++step) {
            const int rank = first + (in_reverse ? lanes - 1 - step : step);
            if (threads[rank].state == Thread::ready) resume(rank);
        }
        if (!meet(threads + first, lanes)) return;
    }
}

inline void run_block() {
    block_start = last_barrier = ++now;
    for (int rank = 0; rank < thread_count; ++rank) threads[rank].state = Thread::ready, threads[rank].fiber = nullptr;
    for (u64& weight : waited) weight = 0;
    if (before_block) before_block();
    for (const int warps = (thread_count + 31) / 32;;) {
        for (int step = 0; step < warps; ++step) take_turn(32 * (in_reverse ? warps - 1 - step : step));
        int ready = 0, at_barrier = 0, votes = 0, stuck = -1;
        for (int rank = 0; rank < thread_count; ++rank) {
            const Thread& thread = threads[rank];
            if (thread.state == Thread::ready) ++ready;
            else if (thread.state == Thread::returned) continue;
            else if (thread.request.op == Op::barrier) ++at_barrier, votes += thread.request.value;
            else if (stuck < 0) stuck = rank;
        }
        if (ready > 0) continue;
        if (stuck >= 0) fail(stuck, "deadlock: a warp operation waits for lanes that wait elsewhere");
        if (at_barrier == 0) return;
        last_barrier = ++now;
        for (int rank = 0; rank < thread_count; ++rank) {
            if (threads[rank].state == Thread::waiting) threads[rank].state = Thread::ready, threads[rank].answer = votes;
        }
    }
}

void* dynamic_shared_memory() { return dynamic_shared; }

void copy(void* to, const void* from, Size bytes) { memcpy(to, from, bytes); }

bool run(void** arguments) {
    const unsigned *grid = captured.grid, *block = captured.block;
    launch = {arguments, dynamic_shared, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, wait};
    thread_count = block[0] * block[1] * block[2];
    for (running_block = 0; running_block < 1ull * grid[0] * grid[1] * grid[2]; ++running_block) {
        bool is_chosen = captured.range_count == 0;
        for (int i = 0; i < captured.range_count; ++i) {
            is_chosen |= captured.ranges[i].first <= running_block && running_block <= captured.ranges[i].last;
        }
        if (is_chosen) run_block();
    }
    return captured.range_count > 0;
}

}  // namespace kernsmith_replay
