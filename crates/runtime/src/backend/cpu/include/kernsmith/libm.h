// The functions that CUDA shares with the C library, with their C++ overloads, and min, max and abs.
#pragma once

// libstdc++'s special functions are not for device code, and take most of the time of including <math.h>. Host code
// may need them, or the `std::min` and `std::numeric_limits` that come with them.
#ifndef KERNSMITH_WHOLE_PROGRAM
#define _GLIBCXX_BITS_SPECFUN_H 1
#endif

namespace kernsmith {
template <class T> using if_float = enable_if<is_same<T, float>, float>;

// The type in which two numbers meet. Classes and pointers have none, which leaves them to other overloads.
template <class T> using if_not_class = enable_if<!is_class<T>, T>;
template <class A, class B> using common = decltype(declval<if_not_class<A>>() * declval<if_not_class<B>>());
}  // namespace kernsmith

#define KERNSMITH_UNARY_TO(Double, Float, name)                                        \
    extern "C" Double name(double) noexcept;                                           \
    extern "C" Float name##f(float) noexcept;                                          \
    template <int = 0> inline Float name(float x) { return name##f(x); }
#define KERNSMITH_UNARY(name) KERNSMITH_UNARY_TO(double, float, name)
#define KERNSMITH_BINARY(name)                                                         \
    extern "C" double name(double, double) noexcept;                                   \
    extern "C" float name##f(float, float) noexcept;                                   \
    template <class T> inline kernsmith::if_float<T> name(T x, T y) { return name##f(x, y); }
#define KERNSMITH_WITH(name, Second)                                                   \
    extern "C" double name(double, Second) noexcept;                                   \
    extern "C" float name##f(float, Second) noexcept;                                  \
    template <class T> inline kernsmith::if_float<T> name(T x, Second y) { return name##f(x, y); }

KERNSMITH_UNARY(sin) KERNSMITH_UNARY(cos) KERNSMITH_UNARY(tan)
KERNSMITH_UNARY(asin) KERNSMITH_UNARY(acos) KERNSMITH_UNARY(atan)
KERNSMITH_UNARY(sinh) KERNSMITH_UNARY(cosh) KERNSMITH_UNARY(tanh)
KERNSMITH_UNARY(asinh) KERNSMITH_UNARY(acosh) KERNSMITH_UNARY(atanh)
KERNSMITH_UNARY(exp) KERNSMITH_UNARY(exp2) KERNSMITH_UNARY(exp10) KERNSMITH_UNARY(expm1)
KERNSMITH_UNARY(log) KERNSMITH_UNARY(log2) KERNSMITH_UNARY(log10) KERNSMITH_UNARY(log1p) KERNSMITH_UNARY(logb)
KERNSMITH_UNARY(sqrt) KERNSMITH_UNARY(cbrt) KERNSMITH_UNARY(fabs)
KERNSMITH_UNARY(floor) KERNSMITH_UNARY(ceil) KERNSMITH_UNARY(trunc)
KERNSMITH_UNARY(round) KERNSMITH_UNARY(rint) KERNSMITH_UNARY(nearbyint)
KERNSMITH_UNARY(erf) KERNSMITH_UNARY(erfc) KERNSMITH_UNARY(tgamma) KERNSMITH_UNARY(lgamma)
KERNSMITH_UNARY(j0) KERNSMITH_UNARY(j1) KERNSMITH_UNARY(y0) KERNSMITH_UNARY(y1)
KERNSMITH_UNARY_TO(int, int, ilogb)
KERNSMITH_UNARY_TO(long, long, lrint) KERNSMITH_UNARY_TO(long long, long long, llrint)
KERNSMITH_UNARY_TO(long, long, lround) KERNSMITH_UNARY_TO(long long, long long, llround)
KERNSMITH_BINARY(pow) KERNSMITH_BINARY(atan2) KERNSMITH_BINARY(hypot)
KERNSMITH_BINARY(fmod) KERNSMITH_BINARY(remainder) KERNSMITH_BINARY(fdim)
KERNSMITH_BINARY(fmin) KERNSMITH_BINARY(fmax) KERNSMITH_BINARY(copysign) KERNSMITH_BINARY(nextafter)
KERNSMITH_WITH(ldexp, int) KERNSMITH_WITH(scalbn, int) KERNSMITH_WITH(scalbln, long) KERNSMITH_WITH(frexp, int*)
#undef KERNSMITH_WITH
#undef KERNSMITH_BINARY
#undef KERNSMITH_UNARY
#undef KERNSMITH_UNARY_TO

extern "C" {
double fma(double, double, double) noexcept;
float fmaf(float, float, float) noexcept;
double modf(double, double*) noexcept;
float modff(float, float*) noexcept;
double remquo(double, double, int*) noexcept;
float remquof(float, float, int*) noexcept;
double jn(int, double) noexcept;
float jnf(int, float) noexcept;
double yn(int, double) noexcept;
float ynf(int, float) noexcept;
double nan(const char*) noexcept;
float nanf(const char*) noexcept;
}
template <class T> inline kernsmith::if_float<T> fma(T x, T y, T z) { return fmaf(x, y, z); }
template <class T> inline kernsmith::if_float<T> modf(T x, T* whole) { return modff(x, whole); }
template <class T> inline kernsmith::if_float<T> remquo(T x, T y, int* bits) { return remquof(x, y, bits); }

#define KERNSMITH_CLASSIFY(name)                                                                       \
    template <class T> inline kernsmith::enable_if<kernsmith::is_floating<T>, bool> name(T x) {        \
        return __builtin_##name(x);                                                                    \
    }
KERNSMITH_CLASSIFY(isnan) KERNSMITH_CLASSIFY(isinf) KERNSMITH_CLASSIFY(isfinite) KERNSMITH_CLASSIFY(signbit)
#undef KERNSMITH_CLASSIFY

template <int = 0> inline float abs(float x) { return fabsf(x); }
template <int = 0> inline double abs(double x) { return fabs(x); }
template <int = 0> inline long abs(long x) { return labs(x); }
template <int = 0> inline long long abs(long long x) { return llabs(x); }

// CUDA's min and max mix signed with unsigned and float with double, and prefer a number to NaN.
template <class A, class B> constexpr kernsmith::common<A, B> min(A a, B b) {
    const kernsmith::common<A, B> x = a, y = b;
    return y < x || x != x ? y : x;
}
template <class A, class B> constexpr kernsmith::common<A, B> max(A a, B b) {
    const kernsmith::common<A, B> x = a, y = b;
    return y > x || x != x ? y : x;
}

#define KERNSMITH_EXTREMES(prefix, T)                                                \
    template <int = 0> inline T prefix##min(T a, T b) { return b < a ? b : a; }      \
    template <int = 0> inline T prefix##max(T a, T b) { return b > a ? b : a; }
KERNSMITH_EXTREMES(u, unsigned int) KERNSMITH_EXTREMES(ll, long long) KERNSMITH_EXTREMES(ull, unsigned long long)
#undef KERNSMITH_EXTREMES
