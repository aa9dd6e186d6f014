// CUDA's keywords and predefined macros, and the few type traits that the other headers need.
#pragma once

#define __KERNSMITH_CPU__ 1
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#ifndef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif
// See architecture.rs.
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 800
#endif

#ifdef KERNSMITH_SYNTAX_ONLY
// Enough to parse the source as it was written, which gives errors their true columns.
#define __global__
#define __device__
#define __constant__
#define __managed__
#define __shared__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#else
// These pass through the preprocessor, and rewrite.rs and limits.rs replace them.
#define __global__ __global__
#define __device__ __device__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __forceinline__ __forceinline__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)
#endif

// A build for a checker defines KERNSMITH_CHECKED, and watched.h has what these are then.
#ifndef KERNSMITH_CHECKED
#define KERNSMITH_OBSERVE(...)
#define KERNSMITH_WAITING
#endif

#define __host__
#define __grid_constant__
#define __maxnreg__(...)
#define __inline_hint__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#ifndef __clang__
#define __builtin_assume(condition) ((condition) ? (void)0 : __builtin_unreachable())
#endif
#ifndef NULL
#define NULL __null
#endif

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

namespace kernsmith {

using u32 = unsigned int;
using u64 = unsigned long long;

template <bool condition, class T> struct EnableIf {};
template <class T> struct EnableIf<true, T> { using type = T; };
template <bool condition, class T> using enable_if = typename EnableIf<condition, T>::type;

// Keeps a parameter out of template argument deduction, so that the argument converts to it.
template <class T> using convert_to = enable_if<true, T>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;

template <class T> constexpr bool is_floating = is_same<T, float> || is_same<T, double>;
template <class T>
constexpr bool is_index = is_same<T, int> || is_same<T, u32> || is_same<T, long> || is_same<T, unsigned long> ||
                          is_same<T, long long> || is_same<T, u64>;
template <class T> constexpr bool is_class = __is_class(T) || __is_union(T);

template <class T> T&& declval();

// The bytes of `from` as a `To`, cut short or padded with zeros.
template <class To, class From> inline To bits_as(const From& from) {
    To to{};
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return to;
}

}  // namespace kernsmith
