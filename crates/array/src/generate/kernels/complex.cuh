// Roots, powers, and the circular and hyperbolic functions of complex numbers.
//
// The branch cuts are those of C and NumPy: on a cut, the sign of the zero part picks the side. No step overflows
// unless the result does. The inverse functions use the formulas of Kahan's "Branch cuts for complex elementary
// functions" (1987).
#pragma once

#include "kernsmith/elements.cuh"

// A kernel has many copies of the user's code, and inlining these in each would take seconds to compile.
#define KS_LONG __device__ __attribute__((noinline))

namespace ks::complex_math {

template <class Real> KS_INLINE Real larger_part(complex<Real> z) { return fmax(fabs(z.re), fabs(z.im)); }

// Whether 1 is lost beside the square of `z`.
template <class Real> KS_INLINE bool is_far(complex<Real> z) { return larger_part(z) > Real(0x1p30); }

// The mirror image in the diagonal, which turns an odd hyperbolic function into its circular one, and back.
template <class Real> KS_INLINE complex<Real> swapped(complex<Real> z) { return {z.im, z.re}; }

template <class Real> KS_INLINE Real norm_of(complex<Real> z) { return z.re * z.re + z.im * z.im; }
template <class Real> KS_INLINE complex<Real> log2_of(complex<Real> z) { return log(z) * Real(1.4426950408889634); }
template <class Real> KS_INLINE complex<Real> log10_of(complex<Real> z) { return log(z) * Real(0.4342944819032518); }

template <class Real> KS_INLINE complex<Real> sqrt_of(complex<Real> z) {
    if (isinf(z.im)) return {fabs(z.im), z.im};
    if (z.re == 0 && z.im == 0) return {0, z.im};
    const Real large = larger_part(z);
    const Real back = large > Real(0x1p100) ? Real(2) : large < Real(0x1p-100) ? Real(0x1p-32) : Real(1);
    const complex<Real> scaled = z * (1 / (back * back));
    const Real major = sqrt((fabs(scaled.re) + abs(scaled)) / 2) * back, minor = fabs(z.im) / (2 * major);
    return z.re < 0 ? complex<Real>(minor, copysign(major, z.im)) : complex<Real>(major, copysign(minor, z.im));
}

template <class Real> KS_LONG complex<Real> pow_of(complex<Real> z, complex<Real> w) {
    if (w == Real(0)) return Real(1);
    if (z == Real(0)) return w.re > 0 ? complex<Real>(0) : complex<Real>(NAN, NAN);
    if (w.im != 0 || w.re != trunc(w.re) || fabs(w.re) >= 100) return exp(w * log(z));
    // Multiplying keeps small whole powers exact.
    complex<Real> power = Real(1), square = w.re < 0 ? complex<Real>(1) / z : z;
    for (int bits = fabs(w.re); bits; bits /= 2, square *= square) {
        if (bits % 2) power *= square;
    }
    return power;
}

// `weights.re * sinh(x)` and `weights.im * cosh(x)`, which may fit where sinh and cosh do not.
template <class Real> KS_INLINE complex<Real> weighted_sinh_cosh(Real x, complex<Real> weights) {
    if (!(fabs(x) > 80)) return {weights.re * sinh(x), weights.im * cosh(x)};
    const Real root = exp(fabs(x) / 2);
    const auto grown = [&](Real weight) { return weight == 0 ? weight : weight * (root / 2) * root; };
    return {grown(x < 0 ? -weights.re : weights.re), grown(weights.im)};
}

template <class Real> KS_LONG complex<Real> sinh_of(complex<Real> z) {
    return weighted_sinh_cosh(z.re, complex<Real>(cos(z.im), sin(z.im)));
}

template <class Real> KS_LONG complex<Real> cosh_of(complex<Real> z) {
    return swapped(weighted_sinh_cosh(z.re, complex<Real>(sin(z.im), cos(z.im))));
}

template <class Real> KS_LONG complex<Real> tanh_of(complex<Real> z) {
    if (isinf(z.re) && !isfinite(z.im)) return copysign(Real(1), z.re);
    if (fabs(z.re) > (sizeof(Real) == 4 ? 10 : 20)) {
        return {copysign(Real(1), z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * fabs(z.re))};
    }
    const Real s = sinh(z.re), c = cos(z.im);
    return complex<Real>(s * cosh(z.re), sin(z.im) * c) / (s * s + c * c);
}

template <class Real> KS_INLINE Real log_of_twice(complex<Real> z) { return log(z).re + Real(0.6931471805599453); }

template <class Real> KS_LONG complex<Real> asin_of(complex<Real> z) {
    if (is_far(z)) return {atan2(z.re, fabs(z.im)), copysign(log_of_twice(z), z.im)};
    const auto below = sqrt_of(complex<Real>(1 - z.re, -z.im)), above = sqrt_of(complex<Real>(1 + z.re, z.im));
    return {atan2(z.re, (below * above).re), asinh((conj(below) * above).im)};
}

template <class Real> KS_LONG complex<Real> acos_of(complex<Real> z) {
    if (is_far(z)) return {atan2(fabs(z.im), z.re), copysign(log_of_twice(z), -z.im)};
    const auto below = sqrt_of(complex<Real>(1 - z.re, -z.im)), above = sqrt_of(complex<Real>(1 + z.re, z.im));
    return {2 * atan2(below.re, above.re), asinh((conj(above) * below).im)};
}

template <class Real> KS_INLINE complex<Real> acosh_of(complex<Real> z) {
    const complex<Real> angle = acos_of(z);
    return {fabs(angle.im), copysign(angle.re, z.im)};
}

template <class Real> KS_LONG complex<Real> atanh_of(complex<Real> z) {
    const Real x = fabs(z.re), y = z.im;
    if (is_far(z)) {
        // A quarter turn from 1 / z.
        const Real half = abs(z / Real(2)), quarter_turn = y != y ? y : copysign(Real(1.5707963267948966), y);
        const complex<Real> mirrored = isinf(half) ? complex<Real>(0) : z / Real(4) / half / half;
        return {copysign(mirrored.re, z.re), quarter_turn - mirrored.im};
    }
    // At the pole, the square of a tiny `y` would vanish.
    const bool is_at_pole = x == 1 && fabs(y) < Real(0x1p-30);
    const Real real = is_at_pole ? (log(Real(2)) - log(fabs(y))) / 2 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {copysign(real, z.re), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

template <class Real> KS_INLINE complex<Real> sin_of(complex<Real> z) { return swapped(sinh_of(swapped(z))); }
template <class Real> KS_INLINE complex<Real> cos_of(complex<Real> z) { return conj(cosh_of(swapped(z))); }
template <class Real> KS_INLINE complex<Real> tan_of(complex<Real> z) { return swapped(tanh_of(swapped(z))); }
template <class Real> KS_INLINE complex<Real> asinh_of(complex<Real> z) { return swapped(asin_of(swapped(z))); }
template <class Real> KS_INLINE complex<Real> atan_of(complex<Real> z) { return swapped(atanh_of(swapped(z))); }

}  // namespace ks::complex_math

// These are as general as a template can be, so that a user's own function of the same name wins the overload.
namespace ks::complex_calls {

#define KS_CALL(name) \
    template <class Complex, class... None> KS_INLINE auto name(Complex z, None... none) { return complex_math::name##_of(z, none...); }
KS_CALL(norm) KS_CALL(sqrt) KS_CALL(log2) KS_CALL(log10)
KS_CALL(sin) KS_CALL(cos) KS_CALL(tan) KS_CALL(asin) KS_CALL(acos) KS_CALL(atan)
KS_CALL(sinh) KS_CALL(cosh) KS_CALL(tanh) KS_CALL(asinh) KS_CALL(acosh) KS_CALL(atanh)
#undef KS_CALL

// Either may be real.
template <class Number, class Exponent, class... None> KS_INLINE auto pow(Number z, Exponent w, None... none) {
    using Complex = decltype(z * w);
    return complex_math::pow_of(Complex(z), Complex(w), none...);
}

}  // namespace ks::complex_calls
