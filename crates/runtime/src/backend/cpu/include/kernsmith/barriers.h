// The __syncthreads family and the memory fences.
#pragma once

// A checker knows a barrier by its place in the kernel's code, and its build with clang++ inlines only what it must.
#if defined(KERNSMITH_CHECKED) && defined(__clang__)
#define KERNSMITH_BARRIER __attribute__((always_inline)) inline
#else
#define KERNSMITH_BARRIER inline
#endif

KERNSMITH_BARRIER int __syncthreads_count(int predicate, KERNSMITH_SITE) {
    return kernsmith::wait(kernsmith::Op::barrier, 0, predicate != 0, 0, site);
}
KERNSMITH_BARRIER int __syncthreads_or(int predicate, KERNSMITH_SITE) { return __syncthreads_count(predicate, site) != 0; }
KERNSMITH_BARRIER int __syncthreads_and(int predicate, KERNSMITH_SITE) { return __syncthreads_count(!predicate, site) == 0; }
KERNSMITH_BARRIER void __syncthreads(KERNSMITH_SITE) { __syncthreads_count(0, site); }

// A block never leaves its OS thread, so only the compiler could reorder what its threads see.
inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
