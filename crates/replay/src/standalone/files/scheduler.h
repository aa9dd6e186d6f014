// Defines grid.h: runs blocks in order on one OS thread, with a stack for each thread that waits.
//
// A block runs to its end before the next starts, unless it waits at a grid's barrier or seems to spin. Shared memory
// is the program's thread-local storage, so blocks that are alive together take turns with it by copying.
#pragma once

#include "warps.h"

#include <link.h>
#include <string.h>

namespace kernsmith_replay {

// A checker needs a gap on each side.
constexpr Size gap_bytes = 4096;
alignas(1024) inline thread_local char around_dynamic_shared[256 << 10];
void* dynamic_shared_memory() { return around_dynamic_shared + gap_bytes; }

inline uint3 index_in(uint3 extent, u64 number) {
    return {u32(number % extent.x), u32(number / extent.x % extent.y), u32(number / extent.x / extent.y)};
}

// The program's thread-local variables, as this OS thread has them.
struct ThreadLocals {
    char* start;
    Size bytes;

    static ThreadLocals find() {
        ThreadLocals found{};
        const auto look = [](dl_phdr_info* program, size_t, void* found) {
            for (int i = 0; i < program->dlpi_phnum; ++i) {
                if (program->dlpi_phdr[i].p_type != PT_TLS) continue;
                *static_cast<ThreadLocals*>(found) = {static_cast<char*>(program->dlpi_tls_data), program->dlpi_phdr[i].p_memsz};
            }
            return 1;
        };
        dl_iterate_phdr(look, &found);
        return found;
    }
};

class Scheduler {
public:
    // This OS thread's, which lasts as long as the process.
    static Scheduler& get() {
        if (!mine) mine = static_cast<Scheduler*>(calloc(1, sizeof(Scheduler)));
        if (!mine) abort();
        return *mine;
    }

    const char* run(const Work& given) {
        work = &given;
        launch = {given.args, dynamic_shared_memory(), given.grid, given.block, wait, given.is_cooperative};
        thread_count = given.block.x * given.block.y * given.block.z;
        for (int rank = 0; rank < thread_count; ++rank) indices[rank] = index_in(given.block, rank);
        failure[0] = '\0', upcoming = 0, is_stopped = false;
        observer::start_launch(given);
        run_blocks();
        if (is_stopped) forget_threads();
        observer::end_launch(failure[0] ? failure : nullptr);
        return failure[0] ? failure : nullptr;
    }

    [[noreturn]] void fail_running(const kernsmith::Site* site, const char* what, const char* detail = "") {
        fail(running, site, what, detail);
        jump_to(place);
    }

    bool is_in_kernel, was_assertion;

private:
    // The most threads that are alive at once outside a cooperative launch, which fill each multiprocessor of an H100 by half.
    static constexpr int most_threads = 132 * 1024;

    static inline thread_local Scheduler* mine;
    const Work* work;
    kernsmith::Launch launch;
    int thread_count;
    uint3 indices[1024];
    char failure[1024];
    bool is_stopped;

    Place place;
    Fiber *fibers, *idle_fibers, *fiber;
    // The blocks that have started and not ended, in their order, and those whose memory can be used again.
    Block *alive, *spare;
    Block* block;
    int running;
    u64 upcoming;
    // How many blocks `Work::run_blocks` has been given, until one of their threads waits.
    u32 plain_count;

    void fail(int rank, const kernsmith::Site* site, const char* what, const char* detail = "") {
        const uint3 at = block->index, thread = indices[rank];
        const int length = site ? snprintf(failure, 256, "%.200s:%u: ", site->file, site->line) : 0;
        snprintf(failure + length, sizeof failure - length, "%s%.500s, in block (%u, %u, %u), thread (%u, %u, %u)", what, detail,
                 at.x, at.y, at.z, thread.x, thread.y, thread.z);
        is_stopped = true, was_assertion = *detail;
    }

    // The plain loop has come to this thread, so all before it have returned.
    void leave_plain_loop(const kernsmith::Request& request) {
        block->number += request.block_x - block->index.x, block->index.x = request.block_x;
        running = (request.thread.z * launch.block.y + request.thread.y) * launch.block.x + request.thread.x;
        for (int rank = 0; rank < running; ++rank) block->threads[rank].state = Thread::returned;
        block->threads[running].fiber = fiber;
        upcoming = block->number + 1, plain_count = 0;
    }

    static u64 wait(const kernsmith::Launch*, const kernsmith::Request* request) {
        Scheduler& self = *mine;
        if (self.plain_count) self.leave_plain_loop(*request);
        const int rank = self.running;
        Thread& thread = self.block->threads[rank];
        const Op op = request->op;
        const char* const text = reinterpret_cast<const char*>(request->value);
        observer::suspend_thread(*request);
        if (op == Op::trap) self.fail_running(&request->site, text ? text : "__trap() was called");
        if (op == Op::assertion) self.fail_running(&request->site, "failed assertion: ", text);
        if (op >= Op::sync_warp && op <= Op::bit_xor && !(request->mask >> rank % 32 & 1)) {
            self.fail_running(&request->site, "a lane is missing from its own mask");
        }
        thread.request = request;
        thread.state = op == Op::pause ? Thread::ready : Thread::waiting;
        self.block->is_spinning |= op == Op::pause && request->source == 0;
        switch_places(thread.fiber->place, self.place);
        observer::resume_thread(rank, thread);
        return thread.answer;
    }

    static void serve() {
        Scheduler& self = *mine;
        for (Fiber& fiber = *self.fiber;;) {
            if (self.plain_count) {
                self.work->run_blocks(&self.launch, &self.block->index, self.plain_count);
            } else {
                const kernsmith::Position position{self.block->index, self.indices[self.running]};
                observer::start_thread(self.running, fiber);
                self.work->run_thread(&self.launch, &position);
                observer::end_thread();
            }
            Thread* const threads = self.block->threads;
            threads[self.running].state = Thread::returned;
            // The next lane can have this stack with no switch.
            const int next = self.running + 1;
            if (!self.plain_count && next % 32 != 0 && next < self.thread_count && !threads[next].fiber) {
                threads[self.running = next].fiber = &fiber;
                continue;
            }
            fiber.next_idle = self.idle_fibers;
            self.idle_fibers = &fiber;
            switch_places(fiber.place, self.place);
        }
    }

    // Runs a thread until it waits or returns.
    void resume(int rank) {
        Thread& thread = block->threads[running = rank];
        if (!thread.fiber && idle_fibers) thread.fiber = idle_fibers, idle_fibers = idle_fibers->next_idle;
        if (!thread.fiber && (thread.fiber = new_fiber(fibers))) fibers = thread.fiber;
        if (!(fiber = thread.fiber)) return fail(rank, nullptr, "out of memory for the stacks of threads");
        is_in_kernel = true;
        if (fiber->has_started) switch_places(place, fiber->place);
        else switch_to_new(place, *fiber, serve);
        is_in_kernel = false;
    }

    // A warp runs on while its lanes meet only each other, but stands aside in the end, in case it waits for another.
    void take_turn(Warp warp) {
        for (int meetings = 0; meetings < 64; ++meetings) {
            for (int lane = 0; lane < warp.size && !is_stopped; ++lane) {
                if (warp.lanes[lane].state == Thread::ready) resume(warp.first + lane);
            }
            if (is_stopped || !warp.meet()) return;
        }
    }

    void release_block(u64 answer) {
        for (Thread* it = block->threads; it < block->threads + thread_count; ++it) {
            if (it->state == Thread::waiting) it->state = Thread::ready, it->answer = answer;
        }
    }

    // Gives whether the block has ended. If not, it is at a grid's barrier or spins, or the launch has stopped.
    bool advance() {
        // Each block that is alive takes memory, so the first to seem stuck is given longer.
        const int patience = alive->next || work->is_cooperative ? 4 : 256;
        for (int spins = 0; spins < patience;) {
            block->is_spinning = false;
            for (int first = 0; first < thread_count && !is_stopped; first += 32) take_turn(Warp(*block, first));
            is_stopped |= work->is_abandoned && __atomic_load_n(work->is_abandoned, __ATOMIC_RELAXED);
            if (is_stopped) return false;
            int ready = 0, at_barrier = 0, votes = 0, at_grid = -1, stuck = -1;
            for (int rank = 0; rank < thread_count; ++rank) {
                const Thread& thread = block->threads[rank];
                if (thread.state == Thread::ready) ++ready;
                else if (thread.state == Thread::returned) continue;
                else if (thread.request->op == Op::barrier) ++at_barrier, votes += thread.request->value;
                else if (thread.request->op == Op::grid_barrier) at_grid = rank;
                else if (stuck < 0) stuck = rank;
            }
            spins += block->is_spinning;
            if (ready > 0) continue;
            if (stuck >= 0) {
                fail(stuck, &block->threads[stuck].request->site, "deadlock: a warp operation waits for lanes that wait elsewhere");
            } else if (at_grid >= 0 && at_barrier > 0) {
                fail(at_grid, &block->threads[at_grid].request->site, "deadlock: a grid's barrier waits for threads that wait elsewhere");
            }
            if (is_stopped || (at_barrier == 0 && at_grid < 0)) return !is_stopped;
            observer::meet_in_block(*block);
            release_block(votes);
            if ((block->is_at_grid_barrier = at_grid >= 0)) return false;
        }
        return false;
    }

    // The first block of the work that has not started, and the last one in its range. False if there is none.
    bool find_upcoming(u64& first, u64& last) const {
        const u64 count = 1ull * launch.grid.x * launch.grid.y * launch.grid.z;
        first = work->range_count ? count : upcoming, last = count - 1;
        for (const BlockRange* it = work->ranges; it < work->ranges + work->range_count; ++it) {
            const u64 start = it->first > upcoming ? it->first : upcoming;
            if (start <= it->last && start < first) first = start, last = it->last < count ? it->last : count - 1;
        }
        return first < count;
    }

    // Gives null if no block is left to start.
    Block* start_block() {
        u64 first, last;
        while (!is_stopped && find_upcoming(first, last)) {
            block = spare ? spare : static_cast<Block*>(calloc(1, sizeof(Block)));
            if (!block) abort();
            spare = block->next;
            if (block->thread_count != thread_count) block->threads = static_cast<Thread*>(realloc(block->threads, thread_count * sizeof(Thread)));
            if (!block->threads) abort();
            memset(block->threads, 0, thread_count * sizeof(Thread));
            *block = {first, index_in(launch.grid, first), block->threads, thread_count, {}, false, false, nullptr, block->notes, nullptr};
            upcoming = first + 1;
            observer::start_block(*block);
            if (observer::is_present || !work->run_blocks) return block;

            const u64 in_row = launch.grid.x - block->index.x;
            plain_count = last - first < in_row ? last - first + 1 : in_row;
            upcoming = first + plain_count;
            resume(0);
            if (!plain_count || is_stopped) return block;
            plain_count = 0, block->next = spare, spare = block;
        }
        return nullptr;
    }

    void swap_shared(bool saves) {
        if (observer::is_present) return saves ? observer::suspend_block(*block) : observer::resume_block(*block);
        static thread_local const ThreadLocals all = ThreadLocals::find();
        char* const unused = around_dynamic_shared + gap_bytes + work->shared_bytes;
        char* const rest = around_dynamic_shared + sizeof around_dynamic_shared;
        const Size low = unused - all.start, high = all.start + all.bytes - rest;
        if (saves && !block->saved && !(block->saved = static_cast<char*>(malloc(low + high)))) abort();
        if (saves) memcpy(block->saved, all.start, low), memcpy(block->saved + low, rest, high);
        else memcpy(all.start, block->saved, low), memcpy(rest, block->saved + low, high);
    }

    void retire(Block** link) {
        Block* const ended = *link;
        free(ended->saved);
        *link = ended->next, ended->next = spare, spare = ended;
    }

    // Each pass gives a turn to every block that is alive, and then starts others.
    void run_blocks() {
        do {
            Block** link = &alive;
            int waiting = 0, spinning = 0, started_spinning = 0;
            for (bool is_new = false;;) {
                if (!*link) {
                    // Doubling the blocks that spin reaches a whole grid in few passes, and costs little if they need none.
                    const bool is_full = (waiting + spinning + 1) * thread_count > most_threads && !work->is_cooperative;
                    if (is_full || 2 * started_spinning > spinning || !(*link = start_block())) break;
                    is_new = true;
                }
                block = *link;
                if (!block->is_at_grid_barrier && !is_stopped) {
                    if (!is_new) swap_shared(false);
                    if (advance()) {
                        observer::end_block(*block);
                        retire(link);
                        continue;
                    }
                    if (!is_stopped) swap_shared(true);
                }
                if (is_stopped) return;
                if (block->is_at_grid_barrier) ++waiting;
                else ++spinning, started_spinning += is_new;
                link = &block->next;
            }
            if (waiting > 0 && spinning == 0) {
                if (work->join_grid && !observer::is_present) work->join_grid(*work);
                observer::meet_in_grid();
                for (Block* it = alive; it; it = it->next) it->is_at_grid_barrier = false;
            }
        } while (alive);
    }

    // Threads that were cut short are still on their stacks, which start afresh.
    void forget_threads() {
        while (alive) retire(&alive);
        idle_fibers = fibers, plain_count = 0;
        for (Fiber* it = fibers; it; it = it->next) it->has_started = false, it->next_idle = it->next;
    }

    friend bool is_in_kernel();
};

const char* run_grid(const Work& work) { return Scheduler::get().run(work); }
bool failed_assertion() { return Scheduler::get().was_assertion; }
bool is_in_kernel() { return Scheduler::mine && Scheduler::mine->is_in_kernel; }
void fail_kernel(const char* what) { Scheduler::get().fail_running(nullptr, what); }

#ifndef KERNSMITH_CHECKER
void* allocate_region(Size bytes, const char*) {
    void* memory = nullptr;
    return posix_memalign(&memory, 256, bytes ? bytes : 1) == 0 ? memory : nullptr;
}
void free_region(void* start) { free(start); }
void add_region(const void*, Size, const char*) {}
void remove_region(const void*) {}
#endif

}  // namespace kernsmith_replay
