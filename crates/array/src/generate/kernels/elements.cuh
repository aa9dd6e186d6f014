// The element types that C++ lacks: complex numbers, and 16-bit floats that are stored narrow and used as float.
#pragma once

#ifdef __KERNSMITH_CPU__
#include <cuda_fp16.h>
// <math.h> takes longer to compile than all the rest.
#ifndef INFINITY
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#define KS_INLINE __device__ inline __attribute__((always_inline))
#define KS_UNROLL _Pragma("GCC unroll 32")
#else
#include <math.h>
#define KS_INLINE __device__ __forceinline__
#define KS_UNROLL _Pragma("unroll")
#endif

// Through this base, a call on a complex number finds the functions of complex.cuh, which so take no global name.
namespace ks::complex_calls {
struct Base {};
}

template <class Real> struct complex : ks::complex_calls::Base {
    Real re, im;

    complex() = default;
    KS_INLINE complex(Real re, Real im = 0) : re(re), im(im) {}
    template <class Other> KS_INLINE complex(complex<Other> z) : re(z.re), im(z.im) {}

    KS_INLINE Real real() const { return re; }
    KS_INLINE Real imag() const { return im; }
    KS_INLINE friend Real real(complex z) { return z.re; }
    KS_INLINE friend Real imag(complex z) { return z.im; }
    KS_INLINE friend complex conj(complex z) { return {z.re, -z.im}; }
    KS_INLINE friend Real abs(complex z) { return hypot(z.re, z.im); }
    KS_INLINE friend Real arg(complex z) { return atan2(z.im, z.re); }
    KS_INLINE friend complex exp(complex z) {
        if (z.im == 0) return complex(exp(z.re), z.im);
        if (isinf(z.re) && !isfinite(z.im)) return z.re < 0 ? complex(0) : complex(z.re, z.im - z.im);
        // Each part may fit where the magnitude does not.
        const bool is_large = z.re > (sizeof(Real) == 4 ? 88 : 709);
        const Real factor = exp(is_large ? z.re / 2 : z.re);
        return complex(cos(z.im), sin(z.im)) * factor * (is_large ? factor : Real(1));
    }
    KS_INLINE friend complex log(complex z) {
        const Real large = fmax(fabs(z.re), fabs(z.im)), small = fabs(z.re) == large ? z.im : z.re;
        if (large > Real(0.7) && large < Real(1.3)) return complex(log1p((large - 1) * (large + 1) + small * small) / 2, arg(z));
        const int shift = large > Real(0x1p100) ? -2 : large < Real(0x1p-100) ? 64 : 0;
        return complex(log(abs(z * ldexp(Real(1), shift))) - shift * Real(0.6931471805599453), arg(z));
    }

    KS_INLINE friend bool operator==(complex z, complex w) { return z.re == w.re && z.im == w.im; }
    KS_INLINE friend bool operator!=(complex z, complex w) { return !(z == w); }
    KS_INLINE friend complex operator-(complex z) { return {-z.re, -z.im}; }
    KS_INLINE friend complex operator+(complex z, complex w) { return {z.re + w.re, z.im + w.im}; }
    KS_INLINE friend complex operator-(complex z, complex w) { return {z.re - w.re, z.im - w.im}; }
    KS_INLINE friend complex operator*(complex z, Real scale) { return {z.re * scale, z.im * scale}; }
    KS_INLINE friend complex operator*(Real scale, complex z) { return z * scale; }
    KS_INLINE friend complex operator/(complex z, Real scale) { return {z.re / scale, z.im / scale}; }
    KS_INLINE friend complex operator*(complex z, complex w) {
        return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
    }
    // Scaled first, so that squaring the divisor neither overflows nor vanishes.
    KS_INLINE friend complex operator/(complex z, complex w) {
        const Real scale = fmax(fabs(w.re), fabs(w.im));
        if (w.im == 0) return z / w.re;
        w = w / scale;
        return z / scale * conj(w) / (w.re * w.re + w.im * w.im);
    }
    template <class Other> KS_INLINE complex& operator+=(Other w) { return *this = *this + w; }
    template <class Other> KS_INLINE complex& operator-=(Other w) { return *this = *this - w; }
    template <class Other> KS_INLINE complex& operator*=(Other w) { return *this = *this * w; }
    template <class Other> KS_INLINE complex& operator/=(Other w) { return *this = *this / w; }
};

namespace ks {

using Index = long long;

struct f16 {
    unsigned short bits;

    f16() = default;
#ifdef __KERNSMITH_CPU__
    KS_INLINE f16(float value) : bits(kernsmith::narrow<10, FE_TONEAREST>(value)) {}
    KS_INLINE operator float() const { return kernsmith::widen<10>(bits); }
#else
    KS_INLINE f16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    KS_INLINE operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
#endif
};

struct bf16 {
    unsigned short bits;

    bf16() = default;
    KS_INLINE bf16(float value) {
        const unsigned wide = __float_as_uint(value);
        bits = value != value ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
    }
    KS_INLINE operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

// An element and its neighbours along the axis: `y[-1]`, `y[0]`, `y[1]`.
template <class Value, int KS_BEFORE, int KS_AFTER> struct Window {
    Value values[KS_BEFORE + 1 + KS_AFTER];
    int behind, ahead;  // how many of the neighbours lie inside the line
    KS_INLINE Value operator[](int offset) const { return values[KS_BEFORE + offset]; }
};

}  // namespace ks
