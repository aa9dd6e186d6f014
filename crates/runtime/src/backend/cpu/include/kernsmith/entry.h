// Turns a kernel into the two functions through which the scheduler runs it.
#pragma once

namespace kernsmith {

template <size_t... indices> struct Indices {};
template <size_t count, size_t... indices> struct CountTo : CountTo<count - 1, count - 1, indices...> {};
template <size_t... indices> struct CountTo<0, indices...> { using type = Indices<indices...>; };

inline void enter(const Launch* current) {
    launch = current;
    is_full = false;
    atomics_weight = 0;
    KERNSMITH_COPY_XYZ(gridDim, current->grid);
    KERNSMITH_COPY_XYZ(blockDim, current->block);
}

// Forgets what an earlier block of this worker left behind.
inline void start_blocks() {
#ifdef KERNSMITH_HAS_PTX
    ptx::named_barriers.is_in_use = false;
#endif
}

template <class T> inline u64 as_integer(const T& value) {
    if constexpr (is_index<T>) return value;
    else return 0;
}

// The value of a parameter that could be a number of elements, or zero.
template <class T> inline u64 as_limit(const T& value) { return as_integer(value) >> 63 ? 0 : as_integer(value); }

// With fewer blocks along x than this, and at most 1,024 threads, no global index overflows an int.
constexpr u32 plain_blocks = 1 << 20;

__attribute__((noinline, cold)) inline void run_one_by_one(void (*run_thread)(const Launch*, const Position*),
                                                           const Launch* current, uint3 first, u32 end) {
    for (Position at{first, {}}; at.block.x < end; ++at.block.x) {
        for (at.thread.z = 0; at.thread.z < current->block.z; ++at.thread.z) {
            for (at.thread.y = 0; at.thread.y < current->block.y; ++at.thread.y) {
                for (at.thread.x = 0; at.thread.x < current->block.x; ++at.thread.x) {
                    run_thread(current, &at);
                    if (has_waited) return;
                }
            }
        }
    }
}

#ifdef KERNSMITH_CHECKED
// Compilers pass a large struct with memcpy, whose hook must not blame the kernel for reading the launch's arguments.
template <class... Params> constexpr bool has_large = (false || ... || (sizeof(Params) > 16));

// g++ has no hook for a struct that a call takes from memory or returns into it, so no call may remain.
template <auto kernel, class... Params> __attribute__((noinline, flatten)) void run_watched(Params... values) {
    if constexpr (has_large<Params...>) KERNSMITH_OBSERVE(borrow, nullptr, 0);
    kernel(static_cast<Params&&>(values)...);
}

template <auto kernel, int limit, class Order, class... Params> struct Runner;

template <auto kernel, int limit, size_t... index, class... Params>
struct Runner<kernel, limit, Indices<index...>, Params...> {
    __attribute__((noinline, no_sanitize_thread)) static void run_thread(const Launch* current, const Position* position) {
        launch = current;
        atomics_weight = 0;
        KERNSMITH_COPY_XYZ(gridDim, current->grid);
        KERNSMITH_COPY_XYZ(blockDim, current->block);
        KERNSMITH_COPY_XYZ(blockIdx, position->block);
        KERNSMITH_COPY_XYZ(threadIdx, position->thread);
        if constexpr (has_large<Params...>) KERNSMITH_OBSERVE(borrow, nullptr, ~size_t(0));
        run_watched<kernel, Params...>(*static_cast<Params*>(current->args[index])...);
    }
    static constexpr decltype(KernelEntry::run_blocks) run_blocks = nullptr;
};
#else
// `limit` is the number of the parameter to which the kernel compares its index, or -1.
template <auto kernel, int limit, class Order, class... Params> struct Runner;

template <auto kernel, int limit, size_t... index, class... Params>
struct Runner<kernel, limit, Indices<index...>, Params...> {
#define KERNSMITH_ARG *static_cast<Params*>(current->args[index])

    __attribute__((noinline)) static void run_thread(const Launch* current, const Position* position) {
        enter(current);
        KERNSMITH_COPY_XYZ(blockIdx, position->block);
        KERNSMITH_COPY_XYZ(threadIdx, position->thread);
        kernel(KERNSMITH_ARG...);
    }

    static void run_blocks(const Launch* current, const uint3* first, u32 count) {
        u32 start = first->x, end = start + count;
        start_blocks();
        // Each pass after the first is one more step of a grid-stride loop.
        do {
            has_waited = has_stepped = false;
            uint3 next{start, first->y, first->z};
            const u32 plain_end = min(end, plain_blocks);
            u64 next_end = 0;
            // Each pass copies the parameters, which must not show.
            if constexpr (limit >= 0 && (__is_trivially_copyable(Params) && ...)) {
                const u64 elements = ((index == limit ? as_limit(KERNSMITH_ARG) : 0) + ... + 0);
                const u32 full_end = current->grid.x > plain_blocks ? 0 : min(elements / current->block.x, plain_end);
                run_plain_loop<limit>(current, next, full_end, KERNSMITH_ARG...);
                next.x = max(next.x, full_end);
                if (has_stepped) next_end = min(full_end + current->grid.x, (elements - 1) / current->block.x + 1);
            }
            if (!has_waited) run_plain_loop<-1>(current, next, plain_end, KERNSMITH_ARG...);
            next.x = max(next.x, plain_end);
            if (!has_waited && next.x < end) run_one_by_one(run_thread, current, next, end);
            start += current->grid.x;
            end = next_end;
        } while (start < end);
    }
#undef KERNSMITH_ARG

    // A kernel that never waits is inlined here, the test of `has_waited` folds away, and the innermost loop
    // vectorises. The two masks change no value: they prove that blockIdx.x * blockDim.x + threadIdx.x cannot wrap.
    template <int known> static void run_plain_loop(const Launch* current, uint3 first, u32 end, Params... args) {
        enter(current);
        KERNSMITH_COPY_XYZ(blockIdx, first);
        const u32 width = current->block.x & 2047, height = current->block.y, depth = current->block.z;
        blockDim.x = width;
        has_waited = false;
        for (u32 block = first.x; block < end; ++block) {
            blockIdx.x = block & (plain_blocks - 1);
            for (u32 z = 0; z < depth; ++z) {
                threadIdx.z = z;
                for (u32 y = 0; y < height; ++y) {
                    threadIdx.y = y;
                    for (u32 x = 0; x < width; ++x) {
                        threadIdx.x = x;
                        atomics_weight = 0;
                        is_full = known >= 0;
                        if constexpr (known >= 0) known_limit = ((index == known ? as_integer(args) : 0) + ... + 0);
                        kernel(args...);
                        if (has_waited) return;
                    }
                }
            }
        }
    }
};
#endif

template <auto kernel, int limit, class... Params> constexpr KernelEntry entry(void (*)(Params...)) {
    using Run = Runner<kernel, limit, typename CountTo<sizeof...(Params)>::type, Params...>;
    return {Run::run_blocks, Run::run_thread};
}

template <auto run_thread> void run_each_thread(const Launch* current, const uint3* first, u32 count) {
    has_waited = false;
    start_blocks();
    run_one_by_one(run_thread, current, *first, first->x + count);
}

// For a kernel whose first thread will wait, which a plain loop would not speed up. See waiting.rs.
template <auto kernel, class... Params> constexpr KernelEntry entry_that_waits(void (*)(Params...)) {
    constexpr auto run_thread = Runner<kernel, -1, typename CountTo<sizeof...(Params)>::type, Params...>::run_thread;
    return {run_each_thread<run_thread>, run_thread};
}

// In lockstep.h.
void run_in_step(void (*run_thread)(const Launch*, const Position*), void (*step)(const Step*), const Launch*,
                 const Position*);

inline void take_step(const Step* step) { wait(Op::step, 0, reinterpret_cast<size_t>(step), 0, {"", 0}); }

template <auto run_thread> void run_thread_in_step(const Launch* current, const Position* position) {
    run_in_step(run_thread, take_step, current, position);
}

template <auto kernel, class... Params> constexpr KernelEntry entry_in_step(void (*)(Params...)) {
    constexpr auto run_thread = Runner<kernel, -1, typename CountTo<sizeof...(Params)>::type, Params...>::run_thread;
    return {run_each_thread<run_thread_in_step<run_thread>>, run_thread_in_step<run_thread>};
}

}  // namespace kernsmith

// An instance's name carries its type into the library's symbol table, where translate.rs reads it.
template <int index, class Description> __attribute__((used)) char kernsmith_signature;
// The same for the mangled name of a kernel, which limits.rs reads.
template <int index, auto kernel> __attribute__((used)) char kernsmith_identity;
