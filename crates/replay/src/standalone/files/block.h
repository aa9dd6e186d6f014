// The state of a block and its threads, and what the scheduler tells a checker about them.
#pragma once

#include "include/kernsmith/language.h"
#include "include/kernsmith/vector_types.h"
#include "include/kernsmith/abi.h"

#include "fibers.h"
#include "grid.h"

namespace kernsmith_replay {

using kernsmith::Op;
using kernsmith::u32;
using kernsmith::u64;

struct Thread {
    enum { ready, waiting, returned } state;
    bool read_absent_lane;
    Fiber* fiber;
    const kernsmith::Request* request;  // on its stack
    u64 answer;
};

struct Block {
    u64 number;  // counting along x first
    uint3 index;
    Thread* threads;
    int thread_count;
    // For each warp, the weight of the steps that were taken since its lanes last moved together.
    u64 waited[32];
    // Whether a thread has seemed to wait for something in this round.
    bool is_spinning;
    bool is_at_grid_barrier;
    // Its shared memory while another block runs, and what a checker knows of it. Both are from `malloc`.
    char* saved;
    void* notes;
    Block* next;
};

#define FOR_EACH_LANE(lane, mask) for (u32 rest_ = (mask), lane; rest_ && (lane = __builtin_ctz(rest_), true); rest_ &= rest_ - 1)

inline const kernsmith::Step& step_of(const Thread& thread) { return *reinterpret_cast<const kernsmith::Step*>(thread.request->value); }

namespace observer {
#ifdef KERNSMITH_CHECKER
constexpr bool is_present = true;
#define KERNSMITH_EVENT(declaration) inline void declaration;
#else
constexpr bool is_present = false;
#define KERNSMITH_EVENT(declaration) inline void declaration {}
#endif
KERNSMITH_EVENT(start_launch(const Work&))
KERNSMITH_EVENT(end_launch(const char* /* failure */))
KERNSMITH_EVENT(start_block(Block&))
KERNSMITH_EVENT(end_block(Block&))
// These two take over the saving of shared memory.
KERNSMITH_EVENT(suspend_block(Block&))
KERNSMITH_EVENT(resume_block(Block&))
// These four run on the thread's own stack.
KERNSMITH_EVENT(start_thread(int /* rank */, Fiber&))
KERNSMITH_EVENT(end_thread())
KERNSMITH_EVENT(suspend_thread(const kernsmith::Request&))
KERNSMITH_EVENT(resume_thread(int /* rank */, Thread&))
KERNSMITH_EVENT(meet_in_warp(Block&, int /* first rank */, u32 /* lanes */, u32 /* those that have not returned */))
KERNSMITH_EVENT(meet_in_block(Block&))
KERNSMITH_EVENT(meet_in_grid())
#undef KERNSMITH_EVENT
}  // namespace observer

}  // namespace kernsmith_replay
