// Follows the scheduler, and finds the faults of barriers and shuffles.
#pragma once

#include <stddef.h>

#include "signals.h"

namespace kernsmith_replay::check {

inline u64 started_blocks;

inline void start_turn(Block& running) {
    block = static_cast<BlockNotes*>(running.notes);
    turns.push({tick(), block->number, block->ordinal});
    hot.turn = at_time(now), hot.block = at_time(block->start_time), hot.barrier = at_time(block->barrier_time);
}

inline void enter_thread(int rank) {
    hot.thread = block->threads + rank;
    hot.me = at_time(now) | by_thread(rank), hot.warp = at_time(block->warps[rank / 32].time);
    hot.stack = hot.thread->stack, hot.local_bytes = hot.thread->local_bytes;
    mode = Mode::quick;
}

__attribute__((noinline)) inline void report_divergence(Size code) {
    if (!is_new("divergent_barrier", code, block->arrival.code)) return;
    Event("divergent_barrier", code).other(block->number, block->arrival.rank, block->arrival.code).send();
}

// A thread may end before a barrier, but not go round it. events.rs tells which it was, by the lines of the two.
__attribute__((noinline)) inline void report_leaver() {
    if (!is_new("skipped_barrier", block->arrival.code, block->leaver.code)) return;
    Event("skipped_barrier", block->arrival.code, false, block->arrival.rank).other(block->number, block->leaver.rank, block->leaver.code).send();
}

__attribute__((noinline)) inline u64 absent_value(u32 source) {
    const Size code = hot.thread->waits_at;
    return 0x0101010101010101 * unset_value(code, [=] { return Event("absent_lane", code).number("value", source % 32).keep(); });
}

}  // namespace kernsmith_replay::check

namespace kernsmith_replay::observer {

using namespace check;

inline void start_launch(const Work& given) {
    if (!dynamic_region) find_variables(), handle_signals();
    give_signals_a_stack();
    follow_thread_locals();
    if (dynamic_region->bytes != given.shared_bytes) {
        drop_history(*dynamic_region);
        dynamic_region->bytes = given.shared_bytes;
    }
    fill(unset_byte, dynamic_region->start, dynamic_region->bytes);
    refill_unused(0, unset_byte);
    for (Region* it : regions) it->was_written = it->is_in_use = false;
    if (now > end_of_time / 2) {
        for (Region* it : regions) drop_history(*it);
        now = 0;
    }
    forget_shortcuts();
    flags.clear();
    work = &given;
    turns.count = shared_in_use.count = suspended_blocks = clock_count = 0;
    mishaps = ended_blocks = ticks = 0;
    hot.launch = at_time(tick());
    set_timer(true);
}

inline void end_launch(const char* failure) {
    mode = Mode::outside;
    if (failure) {
        for (const char* it = failure; *it; ++it) mishaps = mix(mishaps, *it);
        if (is_new("failure", mishaps)) Event("failure", 0, false).text("text", failure).send();
        clear_shared(false);
    }
    conclude();
    refill_unused(unset_byte, 0);
}

inline void start_block(Block& started) {
    if (!started.notes) started.notes = expect_memory(calloc(1, sizeof(BlockNotes)));
    BlockNotes& notes = *static_cast<BlockNotes*>(started.notes);
    if (notes.thread_room < started.thread_count) {
        notes.threads = expect_memory(static_cast<ThreadNotes*>(realloc(notes.threads, started.thread_count * sizeof(ThreadNotes))));
        memset(notes.threads + notes.thread_room, 0, (started.thread_count - notes.thread_room) * sizeof(ThreadNotes));
        notes.thread_room = started.thread_count;
    }
    memset(&notes.number, 0, sizeof notes - offsetof(BlockNotes, number));
    notes.number = started.number, notes.ordinal = ++started_blocks, notes.barriers_passed.count = 0;
    notes.start_time = notes.barrier_time = now + 1;
    start_turn(started);
}

inline void end_block(Block&) {
    clear_shared(suspended_blocks > 0);
    ++ended_blocks;
}

inline void suspend_block(Block& suspended) {
    suspended.saved = save_shared();
    clear_shared(true);
    ++suspended_blocks;
}

inline void resume_block(Block& resumed) {
    restore_shared(resumed.saved);
    free(resumed.saved), resumed.saved = nullptr;
    --suspended_blocks;
    start_turn(resumed);
}

inline void start_thread(int rank, Fiber& fiber) {
    ThreadNotes& thread = block->threads[rank];
    thread.written = thread.last_write = thread.borrowed_bytes = thread.locals.count = thread.copies.count = 0;
    thread.known = nullptr, thread.fences[in_block].time = thread.fences[in_grid].time = 0;
    thread.stack = Size(fiber.stack), thread.local_bytes = stack_bytes;
    // Earlier blocks' times say nothing, unless the clock has been set back since.
    if (thread.lane_times[rank % 32] > now) memset(thread.lane_times, 0, sizeof thread.lane_times);
    enter_thread(rank);
}

inline void end_thread() {
    settle();
    ThreadNotes& thread = *hot.thread;
    if (thread.copies.count > 0) ++thread.copy_group, await_copies(0);
    if (thread.last_write > block->leaver.code) block->leaver = {thread.last_write, 0, rank_of(hot.me)};
    ++hot.progress, ++ended_threads;
    mode = Mode::outside;
}

inline void suspend_thread(const kernsmith::Request& request) {
    settle();
    if (request.op == Op::barrier && request.source == 0) {
        const Size code = hot.thread->waits_at;
        if (!block->arrival.code) block->arrival = {code, request.site.line, rank_of(hot.me)};
        else if (block->arrival.code != code || block->arrival.line != request.site.line) report_divergence(code);
        hot.thread->last_write = 0;
    }
    mode = Mode::outside;
}

inline void resume_thread(int rank, Thread& thread) {
    enter_thread(rank);
    if (thread.read_absent_lane) thread.read_absent_lane = false, thread.answer = absent_value(thread.request->source);
}

inline void meet_in_warp(Block&, int first, u32 lanes, u32 live) { order_lanes(first, lanes, live); }

inline void meet_in_block(Block& met) {
    // In a later round of a loop, a thread that has left it may well have written below the barrier.
    bool is_first_time = block->arrival.code != 0;
    for (const Size code : block->barriers_passed) is_first_time &= code != block->arrival.code;
    if (is_first_time) block->barriers_passed.push(block->arrival.code);
    if (is_first_time && block->leaver.code) report_leaver();
    block->arrival = block->leaver = {};
    order_block(met.thread_count);
    ++barriers;
}

inline void meet_in_grid() { hot.launch = at_time(tick()); }

}  // namespace kernsmith_replay::observer
