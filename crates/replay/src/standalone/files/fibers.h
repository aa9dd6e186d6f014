// Stacks for the threads that wait, and the switch between them.
#pragma once

// The fortified longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "launch.h"

// A checker keeps notes of its own above each stack.
#ifndef KERNSMITH_ABOVE_STACK
#define KERNSMITH_ABOVE_STACK 0
#endif

namespace kernsmith_replay {

// CUDA allows a thread 512 KB of locals.
constexpr Size stack_bytes = 640 << 10;

// Where some code stopped. Neither pair needs a system call, and the built-in one saves only three registers.
#ifdef __x86_64__
typedef void* Place[5];
#define KERNSMITH_MARK __builtin_setjmp
#define KERNSMITH_JUMP __builtin_longjmp
#else
typedef jmp_buf Place;
#define KERNSMITH_MARK _setjmp
#define KERNSMITH_JUMP _longjmp
#endif

[[noreturn]] __attribute__((noinline)) inline void jump_to(Place place) { KERNSMITH_JUMP(place, 1); }

// Runs one thread after another.
struct Fiber {
    Place place;
    char* stack;
    Size used_bytes;  // the tops differ, so that they do not all share a few lines of the cache
    bool has_started;
    Fiber *next, *next_idle;
};

inline Fiber* new_fiber(Fiber* next) {
    void* stack = mmap(nullptr, stack_bytes + KERNSMITH_ABOVE_STACK, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    Fiber* fiber = stack == MAP_FAILED ? nullptr : static_cast<Fiber*>(calloc(1, sizeof(Fiber)));
    if (!fiber) return nullptr;
    madvise(stack, stack_bytes + KERNSMITH_ABOVE_STACK, MADV_NOHUGEPAGE);
    // A guard page splits a mapping in two, and Linux allows a process 65,530 of them.
    static unsigned made;
    const unsigned number = __atomic_fetch_add(&made, 1, __ATOMIC_RELAXED);
    if (number < 8192) mprotect(stack, 1, PROT_NONE);
    fiber->stack = static_cast<char*>(stack), fiber->used_bytes = stack_bytes - number * 320 % 2048, fiber->next = next;
    return fiber;
}

[[noreturn]] __attribute__((noinline)) inline void start(Fiber& fiber, void (*body)()) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {};
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = fiber.used_bytes;
    makecontext(&context, body, 0);
    fiber.has_started = true;
    setcontext(&context);
    abort();
}

// Comes back once something goes on from `from`.
__attribute__((noinline)) inline void switch_places(Place from, Place to) {
    if (!KERNSMITH_MARK(from)) jump_to(to);
}
__attribute__((noinline)) inline void switch_to_new(Place from, Fiber& fiber, void (*body)()) {
    if (!KERNSMITH_MARK(from)) start(fiber, body);
}

}  // namespace kernsmith_replay
