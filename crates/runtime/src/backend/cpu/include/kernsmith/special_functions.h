// The mathematical functions that CUDA has and the C library lacks. Each is worked out in double.
#pragma once

namespace kernsmith {

constexpr double pi = 3.14159265358979323846, root_pi = 1.77245385090551602730, root_two = 1.41421356237309504880;

// Reducing the argument before it meets pi keeps the zeros exact.
inline double sin_pi(double x) {
    const double whole = rint(x), sine = sin(pi * (x - whole));
    return fmod(whole, 2.0) == 0 ? sine : -sine;
}
inline double cos_pi(double x) {
    const double turn = fabs(remainder(x, 2.0));
    return turn < 0.25 ? cos(pi * turn) : sin_pi(0.5 - turn);
}

inline double scaled_erfc(double x) {
    if (!(x > 25)) return exp(x * x) * erfc(x) * (x < -27 ? 1 : 1 + fma(x, x, -(x * x)));
    double sum = 1, term = 1;
    for (int k = 1; k < 10; ++k) sum += term *= -(k - 0.5) / (x * x);
    return sum / (x * root_pi);
}

// Newton's method on log(erfc(x)), which is concave, so it closes in from any start.
inline double inverse_erfc(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? __builtin_inf() : y == 2 ? -__builtin_inf() : __builtin_nan("");
    if (y > 1) return -inverse_erfc(2 - y);
    double x = sqrt(-log(y));
    for (int step = 0; step < 7; ++step) {
        const double scaled = scaled_erfc(x);
        x += (log(scaled) - x * x - log(y)) * scaled * root_pi / 2;
    }
    return x;
}
inline double inverse_erf(double y) {
    if (!(fabs(y) < 0.5)) return copysign(inverse_erfc(1 - fabs(y)), y);
    double x = y * root_pi / 2;
    for (int step = 0; step < 5; ++step) x -= (erf(x) - y) * exp(x * x) * root_pi / 2;
    return x;
}

// The modified Bessel function of the first kind. Its series has no negative term.
inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; fabs(term) > fabs(sum) * 1e-17; ++k) sum += term *= x * x / (4.0 * k * (k + order));
    return sum;
}

template <class T> inline double euclidean_norm(int count, const T* values) {
    double norm = 0;
    for (int i = 0; i < count; ++i) norm = hypot(norm, double(values[i]));
    return norm;
}

}  // namespace kernsmith

#define KERNSMITH_SPECIAL(name, formula)                                                   \
    template <int = 0> inline double name(double x) { return formula; }                    \
    template <int = 0> inline float name##f(float x) { return name(double(x)); }           \
    template <class T> inline kernsmith::if_float<T> name(T x) { return name##f(x); }
KERNSMITH_SPECIAL(rsqrt, 1 / sqrt(x))
KERNSMITH_SPECIAL(rcbrt, 1 / cbrt(x))
KERNSMITH_SPECIAL(sinpi, kernsmith::sin_pi(x))
KERNSMITH_SPECIAL(cospi, kernsmith::cos_pi(x))
KERNSMITH_SPECIAL(erfcx, kernsmith::scaled_erfc(x))
KERNSMITH_SPECIAL(erfinv, kernsmith::inverse_erf(x))
KERNSMITH_SPECIAL(erfcinv, kernsmith::inverse_erfc(x))
KERNSMITH_SPECIAL(normcdf, erfc(-x / kernsmith::root_two) / 2)
KERNSMITH_SPECIAL(normcdfinv, -kernsmith::root_two * kernsmith::inverse_erfc(2 * x))
KERNSMITH_SPECIAL(cyl_bessel_i0, kernsmith::bessel_i(0, x))
KERNSMITH_SPECIAL(cyl_bessel_i1, kernsmith::bessel_i(1, x))
#undef KERNSMITH_SPECIAL

#define KERNSMITH_SEVERAL(T, f)                                                                                 \
    template <int = 0> inline void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }     \
    template <int = 0> inline void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); } \
    template <int = 0> inline T rhypot##f(T x, T y) { return 1 / hypot(x, y); }                                 \
    template <int = 0> inline T norm3d##f(T x, T y, T z) { return hypot(hypot(x, y), z); }                      \
    template <int = 0> inline T norm4d##f(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }       \
    template <int = 0> inline T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                    \
    template <int = 0> inline T rnorm4d##f(T x, T y, T z, T w) { return 1 / norm4d##f(x, y, z, w); }            \
    template <int = 0> inline T norm##f(int n, const T* v) { return kernsmith::euclidean_norm(n, v); }          \
    template <int = 0> inline T rnorm##f(int n, const T* v) { return 1 / kernsmith::euclidean_norm(n, v); }     \
    template <int = 0> inline T fdivide##f(T x, T y) { return x / y; }
KERNSMITH_SEVERAL(double, )
KERNSMITH_SEVERAL(float, f)
#undef KERNSMITH_SEVERAL

template <int = 0> inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
template <int = 0> inline void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
