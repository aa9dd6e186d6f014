// The built-in indices of the running thread, and its one way to hand control to the scheduler.
#pragma once

#include "abi.h"
#ifdef KERNSMITH_CHECKED
#include "watched.h"
#endif

// Nothing here takes the address of these, not even to copy one whole. The compiler can then tell that no pointer
// reaches them, keeps them in registers, and vectorises the loop over threads.
static thread_local uint3 threadIdx, blockIdx;
static thread_local dim3 blockDim(0, 0, 0), gridDim(0, 0, 0);
constexpr int warpSize = 32;

#define KERNSMITH_COPY_XYZ(to, from) ((to).x = (from).x, (to).y = (from).y, (to).z = (from).z)

namespace kernsmith {

static thread_local const Launch* launch;
static thread_local bool has_waited;

inline u32 thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
inline u32 lane() { return thread_rank() % 32; }

// Other threads of the block run during the call, and leave their own index behind.
KERNSMITH_WAITING inline u64 wait(Op op, u32 mask, u64 value, u32 source, Site site) {
    const Request request{op, mask, value, site, source, blockIdx.x, {threadIdx.x, threadIdx.y, threadIdx.z}};
    KERNSMITH_OBSERVE(wait, __builtin_return_address(0));
#if defined(KERNSMITH_SYNTAX_ONLY) || defined(KERNSMITH_CHECKED)
    // In an export or a check, so may those of other blocks.
    const uint3 block = {blockIdx.x, blockIdx.y, blockIdx.z};
    const u64 answer = launch->wait(launch, &request);
    KERNSMITH_COPY_XYZ(blockIdx, block);
#else
    const u64 answer = launch->wait(launch, &request);
#endif
    KERNSMITH_COPY_XYZ(threadIdx, request.thread);
    has_waited = true;
    return answer;
}

[[noreturn]] __attribute__((cold, noinline)) inline void fail(Op op, const char* text, Site site) {
    wait(op, 0, reinterpret_cast<size_t>(text), 0, site);
    __builtin_unreachable();
}

// The initialiser that rewrite.rs gives to each `extern __shared__` array.
struct DynamicShared {
    template <class T> operator T&() const {
        KERNSMITH_OBSERVE(bind_dynamic);
        return *static_cast<T*>(launch->dynamic_shared);
    }
};

inline u64 ticks() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    static thread_local u64 calls;
    return calls += 64;
#endif
}

}  // namespace kernsmith

[[noreturn]] inline void __trap(KERNSMITH_SITE) { kernsmith::fail(kernsmith::Op::trap, nullptr, site); }
[[noreturn]] inline void __brkpt(KERNSMITH_SITE) { __trap(site); }
inline void __nanosleep(unsigned int, KERNSMITH_SITE) { kernsmith::wait(kernsmith::Op::pause, 0, 0, 0, site); }
inline long long clock64() { return kernsmith::ticks(); }

extern "C" {
int printf(const char*, ...);
long clock() noexcept;
}
