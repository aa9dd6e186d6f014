// Follows a thread through its code, and stops it where the lanes of a warp must keep in step. See lockstep.rs.
//
// This is compiled apart from the kernel, without the options that put calls of these hooks into it.
#pragma once

#include "language.h"
#include "vector_types.h"
#include "abi.h"

// A checker defines this to see each access, and KERNSMITH_PLAIN_HOOK to have a quick way of its own for most.
#ifndef KERNSMITH_WATCH
#define KERNSMITH_WATCH(address, size, access)
#endif

namespace kernsmith {
namespace {

constexpr u32 most_frames = 64;

// Reading one address again, with no write between, looks this much more like spinning than any other read.
constexpr u32 idle_weight = 64;

struct Lane {
    void (*step)(const Step*);
    u32 block_x;
    uint3 thread;
    // For each call in progress: how far it has come, and where its current basic block starts.
    size_t path[most_frames], block[most_frames];
    u32 depth, weight;
    bool follows_volatile;
    // An address that was read, taken anew whenever `reads` doubles, so that a loop of any length comes back to it.
    const volatile void* marked;
    u64 reads;
    // Since it last met others: whether it was left behind or went ahead, whether it read what a lane ahead wrote, as a
    // spinning one does, and whether it wrote what one had read already.
    bool is_behind, is_ahead, was_served, wrote_late;
    // The count of `stops` when it parted from its warp.
    u64 parted_at;

    u32 frame() const { return depth < most_frames ? depth : most_frames - 1; }
};

// Null while the scheduler, or our own code, is running.
thread_local Lane* lane;
thread_local const Launch* outer_launch;
thread_local Launch launch_in_step;

// What lanes ahead have accessed, by a hash of the address. A collision can only hide a fault.
constexpr size_t early_slots = 509;
struct EarlyRead {
    const volatile void* address;
    const Lane* reader;
    u64 made_at;
    bool is_repeated;
};
thread_local u64 stops;
thread_local EarlyRead early_reads[early_slots];
// The number of a word of four bytes, or else 0 for none or this for several.
constexpr size_t several_words = 1;
thread_local size_t early_writes[early_slots];

void note_order(const volatile void* address, bool writes) {
    if (!lane || !(lane->is_behind || lane->is_ahead)) return;
    const size_t word = reinterpret_cast<size_t>(address) / 4;
    EarlyRead& read = early_reads[word % early_slots];
    size_t& written = early_writes[word % early_slots];
    const bool was_read = read.address == address && read.made_at >= lane->parted_at;
    if (writes) {
        if (lane->is_ahead) written = written == 0 || written == word ? word : several_words;
        lane->wrote_late |= lane->is_behind && was_read && read.reader != lane && !read.is_repeated;
        return;
    }
    lane->was_served |= written == word || written == several_words;
    if (!lane->is_ahead) return;
    if (was_read) read.is_repeated |= read.reader == lane;
    else read = {address, lane, stops, false};
}

// A lane that uses an atomic may be waiting on it, or releasing another.
void note_atomic(const volatile void* address) {
    if (lane) lane->was_served |= lane->is_behind;
    note_order(address, true);
}

// Fails if `self` was only slow, so that leaving it behind changed what another lane read. `lane` must be null.
void end_parting(Lane& self) {
    if (self.wrote_late && !self.was_served) {
        const char* const message =
            "this lane was taken to be spinning, so its warp read a `volatile` before the lane wrote it; put "
            "`__syncwarp()` between the two";
        const Request request{Op::trap, 0, reinterpret_cast<size_t>(message), {"lockstep.h", __LINE__}, 0,
                              self.block_x, self.thread};
        outer_launch->wait(outer_launch, &request);
    }
    self.is_behind = self.is_ahead = self.was_served = self.wrote_late = false;
}

void stop_at(size_t place, bool is_access) {
    Lane* const self = lane;
    self->path[self->frame()] = place;
    const Step step{self->path, self->frame() + 1, self->weight, is_access};
    self->weight = 0, self->follows_volatile = false;
    lane = nullptr;
    const u64 stopped_at = ++stops;
    self->step(&step);
    if (!self->is_behind && !self->is_ahead) self->parted_at = stopped_at;
    self->is_behind |= step.parting == Parting::behind, self->is_ahead |= step.parting == Parting::ahead;
    lane = self;
}

void note_read(const volatile void* address) {
    if (!lane) return;
    lane->weight += address == lane->marked ? idle_weight : 1;
    if ((lane->reads & (lane->reads + 1)) == 0) lane->marked = address;
    ++lane->reads;
}

// Every lane makes a volatile access before any goes on to its next access.
void pass(size_t place) {
    if (!lane) return;
    lane->path[lane->frame()] = place;
    if (lane->follows_volatile) stop_at(place, true);
}

void before_volatile(const void* address, bool writes, size_t place) {
    if (!lane) return;
    if (writes) lane->marked = nullptr, lane->reads = 0;
    else note_read(address);
    stop_at(place, true);
    note_order(address, writes);
    lane->follows_volatile = true;
}

// Stands between the kernel and the scheduler's `wait`, during which other lanes run.
u64 wait_in_step(const Launch*, const Request* request) {
    Lane* const self = lane;
    if (self && (request->op == Op::pause || request->op == Op::active_mask)) {
        self->weight += request->op == Op::pause ? idle_weight : 0;
        stop_at(self->path[self->frame()], false);
        if (request->op == Op::pause) return 0;
    }
    lane = nullptr;
    if (self && request->op != Op::active_mask) end_parting(*self);
    const u64 answer = outer_launch->wait(outer_launch, request);
    lane = self;
    return answer;
}

}  // namespace

void run_in_step(void (*run_thread)(const Launch*, const Position*), void (*step)(const Step*), const Launch* launch,
                 const Position* position) {
    Lane self{step, position->block.x, position->thread};
    outer_launch = launch;
    launch_in_step = *launch;
    launch_in_step.wait = wait_in_step;
    lane = &self;
    run_thread(&launch_in_step, position);
    lane = nullptr;
    end_parting(self);
}

}  // namespace kernsmith

#define KERNSMITH_HOOK extern "C" __attribute__((noinline))
#define KERNSMITH_CALLER reinterpret_cast<size_t>(__builtin_return_address(0))

// A jump backwards ends a round of a loop, where a lane waits for those that are still inside it.
KERNSMITH_HOOK void __sanitizer_cov_trace_pc() {
    using namespace kernsmith;
    if (!lane) return;
    const u32 frame = lane->frame();
    if (KERNSMITH_CALLER <= lane->block[frame]) stop_at(lane->path[frame] + 1, lane->follows_volatile);
    lane->block[frame] = KERNSMITH_CALLER;
    pass(KERNSMITH_CALLER);
}

KERNSMITH_HOOK void __tsan_func_entry(void* caller) {
    using kernsmith::lane;
    if (!lane) return;
    lane->path[lane->frame()] = reinterpret_cast<size_t>(caller);
    ++lane->depth;
    lane->block[lane->frame()] = 0;
}
KERNSMITH_HOOK void __tsan_func_exit() {
    if (kernsmith::lane) --kernsmith::lane->depth;
}

KERNSMITH_HOOK void __tsan_init() {}
KERNSMITH_HOOK void __tsan_vptr_read(void*) {}
KERNSMITH_HOOK void __tsan_vptr_update(void*, void*) {}
KERNSMITH_HOOK void __tsan_atomic_signal_fence(int) { KERNSMITH_WATCH(nullptr, 0, fences_block); }
KERNSMITH_HOOK void __tsan_atomic_thread_fence(int) {
    KERNSMITH_WATCH(nullptr, 0, fences);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#ifndef KERNSMITH_PLAIN_HOOK
#define KERNSMITH_PLAIN_HOOK(name, parameters, size, access, is_write) \
    KERNSMITH_HOOK void __tsan_##name parameters {                     \
        kernsmith::pass(KERNSMITH_CALLER);                             \
        if (is_write) kernsmith::note_order(address, true);            \
        KERNSMITH_WATCH(address, size, access);                        \
    }
#endif
#define KERNSMITH_VOLATILE_HOOK(name, size, access, is_write)            \
    KERNSMITH_HOOK void __tsan_##name(void* address) {                   \
        kernsmith::before_volatile(address, is_write, KERNSMITH_CALLER); \
        KERNSMITH_WATCH(address, size, access);                          \
    }
#define KERNSMITH_ACCESS_HOOKS(prefix, size)                                       \
    KERNSMITH_PLAIN_HOOK(prefix##read##size, (void* address), size, reads, false)  \
    KERNSMITH_PLAIN_HOOK(prefix##write##size, (void* address), size, writes, true) \
    KERNSMITH_VOLATILE_HOOK(prefix##volatile_read##size, size, reads_volatile, false) \
    KERNSMITH_VOLATILE_HOOK(prefix##volatile_write##size, size, writes_volatile, true)
#define KERNSMITH_SIZE_HOOKS(size) KERNSMITH_ACCESS_HOOKS(, size) KERNSMITH_ACCESS_HOOKS(unaligned_, size)
KERNSMITH_SIZE_HOOKS(1)
KERNSMITH_SIZE_HOOKS(2)
KERNSMITH_SIZE_HOOKS(4)
KERNSMITH_SIZE_HOOKS(8)
KERNSMITH_SIZE_HOOKS(16)
KERNSMITH_PLAIN_HOOK(read_range, (void* address, size_t size), size, reads, false)
KERNSMITH_PLAIN_HOOK(write_range, (void* address, size_t size), size, writes, true)

#define KERNSMITH_ATOMIC_HOOK(Result, name, access, parameters, ...) \
    KERNSMITH_HOOK Result __tsan_atomic##name parameters {           \
        kernsmith::note_read(address);                               \
        kernsmith::note_atomic(address);                             \
        KERNSMITH_WATCH(address, sizeof(*address), access);          \
        return __VA_ARGS__;                                          \
    }
#define KERNSMITH_UPDATE_HOOK(Result, T, name, access, built_in) \
    KERNSMITH_ATOMIC_HOOK(Result, name, access, (T* address, T value, int), built_in(address, value, __ATOMIC_SEQ_CST))
#define KERNSMITH_SWAP_HOOK(T, name)                                                        \
    KERNSMITH_ATOMIC_HOOK(int, name, updates, (T* address, T* expected, T value, int, int), \
                          __atomic_compare_exchange_n(address, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
#define KERNSMITH_ATOMIC_HOOKS(bits, T)                                                                          \
    KERNSMITH_UPDATE_HOOK(void, T, bits##_store, stores, __atomic_store_n)                                       \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_exchange, updates, __atomic_exchange_n)                                   \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_fetch_add, adds, __atomic_fetch_add)                                      \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_fetch_sub, adds, __atomic_fetch_sub)                                      \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_fetch_and, updates, __atomic_fetch_and)                                   \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_fetch_or, updates, __atomic_fetch_or)                                     \
    KERNSMITH_UPDATE_HOOK(T, T, bits##_fetch_xor, updates, __atomic_fetch_xor)                                   \
    KERNSMITH_SWAP_HOOK(T, bits##_compare_exchange_strong)                                                       \
    KERNSMITH_SWAP_HOOK(T, bits##_compare_exchange_weak)                                                         \
    KERNSMITH_ATOMIC_HOOK(T, bits##_load, loads, (T* address, int), __atomic_load_n(address, __ATOMIC_SEQ_CST))  \
    KERNSMITH_ATOMIC_HOOK(T, bits##_compare_exchange_val, updates, (T* address, T expected, T value, int, int),  \
                          __sync_val_compare_and_swap(address, expected, value))
KERNSMITH_ATOMIC_HOOKS(8, unsigned char)
KERNSMITH_ATOMIC_HOOKS(16, unsigned short)
KERNSMITH_ATOMIC_HOOKS(32, unsigned)
KERNSMITH_ATOMIC_HOOKS(64, unsigned long long)

// Newer versions of clang++ call these in place of the C library's. A checked build has those calls renamed.
KERNSMITH_HOOK void* __tsan_memcpy(void* to, const void* from, size_t size) { return __builtin_memcpy(to, from, size); }
KERNSMITH_HOOK void* __tsan_memmove(void* to, const void* from, size_t size) { return __builtin_memmove(to, from, size); }
KERNSMITH_HOOK void* __tsan_memset(void* to, int byte, size_t size) { return __builtin_memset(to, byte, size); }
