// All that passes between a compiled module and whatever schedules its threads. abi.rs mirrors it.
#pragma once

namespace kernsmith {

// Why a thread hands control back.
enum class Op : u32 {
    barrier,      // the whole block meets, at one place unless `source` is 1; gives how many values are not zero
    sync_warp,    // this and the following meet the lanes of `mask`
    shuffle,      // gives the value of lane `source`
    ballot,       // gives the lanes whose value is not zero
    match,        // gives the lanes whose value equals the caller's
    add,          // this and the next three fold the lanes' values
    min,
    bit_or,
    bit_xor,
    active_mask,  // gives the lanes that reach the same line together
    pause,        // lets the other threads run; `source` is 1 if it waits for one of its own block
    trap,         // ends the launch
    assertion,    // ends the launch; `value` points to the text of the condition
    step,         // waits until no lane of the warp is further behind; `value` points to a Step
    grid_barrier, // the whole grid meets, in a cooperative launch
};

// A line of the user's source. As a default argument it names the line of the call.
struct Site {
    const char* file;
    u32 line;
};
#define KERNSMITH_SITE ::kernsmith::Site site = {__builtin_FILE(), __builtin_LINE()}

struct Position {
    uint3 block;
    uint3 thread;
};

// Where a lane stood when its warp went on without waiting for those that seemed to spin.
enum class Parting : u32 { none, behind, ahead };

// Where a lane in lock-step has stopped. See lockstep.h.
struct Step {
    const size_t* path;  // a code address for each call in progress, outermost first; lesser paths are further behind
    u32 length;
    u32 weight;  // how much the lane's work since its last step looks like spinning
    bool is_access;
    mutable Parting parting;  // the scheduler's answer
};

// Once the lanes furthest behind have gathered this weight, they may be waiting for the others, which then run too.
constexpr u64 patience = 1 << 18;

struct Request {
    Op op;
    u32 mask;
    u64 value;
    Site site;
    u32 source;
    u32 block_x;
    uint3 thread;
};

// One OS thread's view of a launch.
struct Launch {
    void* const* args;
    void* dynamic_shared;
    uint3 grid;
    uint3 block;
    u64 (*wait)(const Launch*, const Request*);
    bool is_cooperative;
};

// What a checker cannot learn from the accesses alone. See watched.h.
enum class Event : u32 {
    wait,            // `address` is the code that is about to wait
    release,         // as a fence, for the atomic operation that follows
    block_release,   // the same within the block
    signal,          // passes on what has been released, as an atomic write of `address` would
    acquire,         // takes what was passed on there
    poll,            // the next read, of `address`, bypasses the cache
    align,           // an instruction needs `address` to be a multiple of `size`
    start_copy,      // `size` bytes at `address` have been written, which a GPU does in the background
    read_for_copy,   // and these were read
    commit_copies,   // this thread's copies since the last such event become a group
    await_copies,    // all its groups are done but the latest `size`
    borrow,          // this thread may use `size` bytes that are not its own, such as another's stack
    bind_dynamic,    // the next write makes a name for dynamic shared memory
};

// Both functions copy the position that they are given before any thread runs.
struct KernelEntry {
    // Runs every thread of `count` blocks along x, one after another. Once a thread has called `wait`, this
    // returns as that thread ends, and the rest is left to the scheduler.
    void (*run_blocks)(const Launch*, const uint3* first, u32 count);
    void (*run_thread)(const Launch*, const Position*);
};

}  // namespace kernsmith
