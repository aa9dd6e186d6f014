// Crashes, loops that never end, and progress.
#pragma once

#include "accesses.h"

namespace kernsmith_replay::check {

// How long threads may run with none of them ending, meeting at a barrier or reaching new global memory. With
// barriers alone they have six times as long.
inline u64 most_idle_ticks = 200;
// Where the number of blocks that have ended is written now and then, if anywhere.
inline int progress_file = -1;

inline u64 ended_blocks, ended_threads, barriers;
inline volatile bool is_out_of_time;

// The tick at which a count last changed.
struct Change {
    u64 count, tick;

    u64 ticks_since(u64 latest) {
        if (latest != count || tick > ticks) count = latest, tick = ticks;
        return ticks - tick;
    }
};

// Its caller's stack shows where the thread is.
inline void on_tick(int) {
    static Change any_barrier, any_progress, any_end;
    ticks = ticks + 1;
    if (is_trial && ticks > trial->most_ticks) _exit(0);
    if (progress_file >= 0 && !is_trial && pwrite(progress_file, &ended_blocks, sizeof ended_blocks, 0) < 0) progress_file = -1;
    const u64 idle = any_progress.ticks_since(hot.progress), endless = any_end.ticks_since(ended_threads);
    const bool is_stuck = any_barrier.ticks_since(hot.progress + barriers) >= most_idle_ticks || idle >= 6 * most_idle_ticks;
    if (!is_trial && is_out_of_time && 2 * endless < ticks) send_races(), _exit(3);
    if (mode == Mode::outside || !(is_stuck || is_out_of_time)) return;
    signal_return = __builtin_return_address(0);
    Event event("endless", 0, !is_trial);
    event.number("milliseconds", 50 * endless);
    // Trials would not end either.
    for (const Suspect& it : suspects) has_raced[it.site] = true;
    end_with(event, 0);
}

constexpr int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
inline struct sigaction host_actions[NSIG];

inline void on_crash(int signal, siginfo_t* details, void*) {
    // The instruction runs again, and then has the effect that it would have without a checker.
    if (mode == Mode::outside) return void(sigaction(signal, &host_actions[signal], nullptr));
    mode = Mode::outside, signal_return = __builtin_return_address(0);
    const Size address = Size(details->si_addr);
    const bool is_access = signal == SIGSEGV || signal == SIGBUS, overflows = is_access && address + (1 << 16) - hot.stack < 2 << 16;
    Event event(is_access && !overflows ? "out_of_bounds" : "crash", 0, !is_trial);
    if (is_access && !overflows) event.touch({address, 1, Access::reads, 0}).place(region_near(address), address);
    else event.text("text", overflows ? "stack overflow" : signal == SIGFPE ? "integer division by zero" : "illegal instruction");
    end_with(event, address);
}

inline void handle_signals() {
    // The first backtrace loads a library, which is not safe in a handler.
    void* frame;
    backtrace(&frame, 1);
    struct sigaction action {};
    action.sa_flags = SA_ONSTACK | SA_RESTART;
    action.sa_handler = on_tick;
    sigaction(SIGVTALRM, &action, nullptr);
    action.sa_flags |= SA_SIGINFO;
    action.sa_sigaction = on_crash;
    for (int signal : crashes) sigaction(signal, &action, &host_actions[signal]);
}

// One OS thread runs kernels at a time, but each needs a stack for when a kernel's is full.
inline void give_signals_a_stack() {
    static thread_local bool has_stack;
    if (has_stack) return;
    stack_t stack{};
    stack.ss_size = 1 << 18;
    stack.ss_sp = expect_memory(map(nullptr, stack.ss_size, PROT_READ | PROT_WRITE));
    has_stack = sigaltstack(&stack, nullptr) == 0;
}

}  // namespace kernsmith_replay::check
