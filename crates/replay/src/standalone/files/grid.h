// How a program runs a kernel on the CPU. scheduler.h defines these, and so does the checker, which includes it.
#pragma once

#include "launch.h"

namespace kernsmith_replay {

// A launch, or some of its blocks.
struct Work {
    const char* name;
    uint3 grid, block;
    Size shared_bytes;
    bool is_cooperative;
    void (*run_thread)(const kernsmith::Launch*, const kernsmith::Position*);
    void* const* args;
    const BlockRange* ranges;
    int range_count;  // 0 for every block

    // The rest is optional, and a checker uses none of it.
    void (*run_blocks)(const kernsmith::Launch*, const uint3* first, kernsmith::u32 count);
    // Called once these blocks are all at a grid's barrier, to wait for those that other OS threads run.
    void (*join_grid)(const Work&);
    // Once this is true, the work ends early with no failure.
    const bool* is_abandoned;
};

// Runs the work on this OS thread. Gives null, or the message of a failure, which lasts until this thread's next call.
// Several OS threads may be in here at once, except under a checker.
const char* run_grid(const Work&);

// Whether that failure was an assertion's.
bool failed_assertion();

// Whether this OS thread is running a thread of a kernel, and a way to fail it, which a signal's handler may use.
bool is_in_kernel();
[[noreturn]] void fail_kernel(const char* what);

void* dynamic_shared_memory();

// Memory that kernels may use, aligned to 256 bytes, or null if there is none. A checker's findings give the name.
void* allocate_region(Size bytes, const char* name);
void free_region(void*);
void add_region(const void* start, Size bytes, const char* name);
void remove_region(const void* start);

}  // namespace kernsmith_replay
