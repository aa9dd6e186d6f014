// Turns a kernel into the two functions through which the scheduler runs it.
#pragma once

namespace kernsmith {

template <size_t... indices> struct Indices {};
template <size_t count, size_t... indices> struct CountTo : CountTo<count - 1, count - 1, indices...> {};
template <size_t... indices> struct CountTo<0, indices...> { using type = Indices<indices...>; };

inline void enter(const Launch* current) {
    launch = current;
    KERNSMITH_COPY_XYZ(gridDim, current->grid);
    KERNSMITH_COPY_XYZ(blockDim, current->block);
}

template <auto kernel, class Order, class... Params> struct Runner;

template <auto kernel, size_t... index, class... Params> struct Runner<kernel, Indices<index...>, Params...> {
    __attribute__((noinline)) static void run_thread(const Launch* current, const Position* position) {
        enter(current);
        KERNSMITH_COPY_XYZ(blockIdx, position->block);
        KERNSMITH_COPY_XYZ(threadIdx, position->thread);
        kernel(*static_cast<Params*>(current->args[index])...);
    }

    static void run_blocks(const Launch* current, const uint3* first, u32 count) {
        has_waited = false;
        if (first->x + count <= max_plain_blocks) {
            return run_plain_loop(current, first, count, *static_cast<Params*>(current->args[index])...);
        }
        Position at{*first, {}};
        for (; at.block.x != first->x + count; ++at.block.x) {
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

    static constexpr u32 max_plain_blocks = 1 << 20;

    // A kernel that never waits is inlined here, the test of `has_waited` folds away, and the innermost loop
    // vectorises. The two masks change no value: they prove that blockIdx.x * blockDim.x + threadIdx.x cannot wrap.
    static void run_plain_loop(const Launch* current, const uint3* first, u32 count, Params... args) {
        enter(current);
        KERNSMITH_COPY_XYZ(blockIdx, *first);
        const u32 width = current->block.x & 2047, height = current->block.y, depth = current->block.z;
        blockDim.x = width;
        has_waited = false;
        for (u32 block = first->x, end = block + count; block != end; ++block) {
            blockIdx.x = block & (max_plain_blocks - 1);
            for (u32 z = 0; z < depth; ++z) {
                threadIdx.z = z;
                for (u32 y = 0; y < height; ++y) {
                    threadIdx.y = y;
                    for (u32 x = 0; x < width; ++x) {
                        threadIdx.x = x;
                        kernel(args...);
                        if (has_waited) return;
                    }
                }
            }
        }
    }
};

template <auto kernel, class... Params> constexpr KernelEntry entry(void (*)(Params...)) {
    using Run = Runner<kernel, typename CountTo<sizeof...(Params)>::type, Params...>;
    return {Run::run_blocks, Run::run_thread};
}

}  // namespace kernsmith

// An instance's name carries its type into the library's symbol table, where translate.rs reads it.
template <int index, class Description> __attribute__((used)) char kernsmith_signature;
