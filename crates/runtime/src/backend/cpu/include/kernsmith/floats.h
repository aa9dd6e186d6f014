// Floating-point intrinsics: fast forms, chosen rounding, conversions and reinterpreted bits.
#pragma once

#include <fenv.h>

// The fast forms are as exact as the ordinary ones here. They are macros because glibc declares the same names.
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
inline float __fdividef(float x, float y) { return x / y; }
inline float __frsqrt_rn(float x) { return 1 / sqrt(double(x)); }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

inline int __float_as_int(float x) { return kernsmith::bits_as<int>(x); }
inline unsigned int __float_as_uint(float x) { return kernsmith::bits_as<unsigned int>(x); }
inline float __int_as_float(int x) { return kernsmith::bits_as<float>(x); }
inline float __uint_as_float(unsigned int x) { return kernsmith::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return kernsmith::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return kernsmith::bits_as<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return kernsmith::bits_as<double>(kernsmith::join(low, high)); }
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned int x) { return x; }

namespace kernsmith {

// Applies `operation` with one rounding, in direction `mode`. The volatile copies keep the compiler from folding
// it, fusing it with its neighbours, or moving it past the change of mode.
template <int mode, class To, class From, class Operation>
inline To rounded(From x, From y, From z, Operation operation) {
    if (mode != FE_TONEAREST) fesetround(mode);
    const volatile From a = x, b = y, c = z;
    const volatile To result = operation(a, b, c);
    if (mode != FE_TONEAREST) fesetround(FE_TONEAREST);
    return result;
}

template <int mode> inline double round_to_whole(double x) {
    return mode == FE_TONEAREST ? rint(x) : mode == FE_UPWARD ? ceil(x) : mode == FE_DOWNWARD ? floor(x) : trunc(x);
}

// A GPU clamps where C++ leaves the result undefined. NaN gives zero, or the sign bit alone when 64 bits are involved.
template <int mode, class Integer, class Real> inline Integer to_integer(Real x) {
    constexpr Integer top = Integer(u64(1) << (8 * sizeof(Integer) - 1));
    constexpr Integer low = Integer(-1) < 0 ? top : 0, high = ~low;
    if (x != x) return sizeof(Integer) == 8 || sizeof(Real) == 8 ? top : 0;
    const double whole = round_to_whole<mode>(x);
    return whole <= double(low) ? low : whole >= double(high) ? high : Integer(whole);
}

}  // namespace kernsmith

#define KERNSMITH_ROUNDINGS(define, name, ...)   \
    define(name##_rn, FE_TONEAREST, __VA_ARGS__) \
    define(name##_rz, FE_TOWARDZERO, __VA_ARGS__) \
    define(name##_ru, FE_UPWARD, __VA_ARGS__)    \
    define(name##_rd, FE_DOWNWARD, __VA_ARGS__)

#define KERNSMITH_ROUNDED(name, mode, To, From, formula)                                                   \
    template <int = 0> inline To name(From x, From y = 0, From z = 0) {                                    \
        return kernsmith::rounded<mode, To>(x, y, z, [](From a, From b, From c) { return To(formula); });  \
    }
#define KERNSMITH_ARITHMETIC(prefix, T)                                       \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##add, T, T, a + b)          \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##sub, T, T, a - b)          \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##mul, T, T, a * b)          \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##div, T, T, a / b)          \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##rcp, T, T, 1 / a)          \
    KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, prefix##sqrt, T, T, sqrt(a))
KERNSMITH_ARITHMETIC(__f, float)
KERNSMITH_ARITHMETIC(__d, double)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __fmaf, float, float, fmaf(a, b, c))
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __fmaf_ieee, float, float, fmaf(a, b, c))
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __fma, double, double, fma(a, b, c))
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __double2float, float, double, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __int2float, float, int, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __uint2float, float, unsigned int, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __ll2float, float, long long, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __ull2float, float, unsigned long long, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __ll2double, double, long long, a)
KERNSMITH_ROUNDINGS(KERNSMITH_ROUNDED, __ull2double, double, unsigned long long, a)
#undef KERNSMITH_ARITHMETIC
#undef KERNSMITH_ROUNDED

#define KERNSMITH_TO_INTEGER(name, mode, Integer, Real) \
    template <int = 0> inline Integer name(Real x) { return kernsmith::to_integer<mode, Integer>(x); }
#define KERNSMITH_TO_INTEGERS(Real)                                                  \
    KERNSMITH_ROUNDINGS(KERNSMITH_TO_INTEGER, __##Real##2int, int, Real)             \
    KERNSMITH_ROUNDINGS(KERNSMITH_TO_INTEGER, __##Real##2uint, unsigned int, Real)   \
    KERNSMITH_ROUNDINGS(KERNSMITH_TO_INTEGER, __##Real##2ll, long long, Real)        \
    KERNSMITH_ROUNDINGS(KERNSMITH_TO_INTEGER, __##Real##2ull, unsigned long long, Real)
KERNSMITH_TO_INTEGERS(float)
KERNSMITH_TO_INTEGERS(double)
#undef KERNSMITH_TO_INTEGERS
#undef KERNSMITH_TO_INTEGER
