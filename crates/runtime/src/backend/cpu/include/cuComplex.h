// Complex numbers as pairs, with their C functions.
#pragma once

typedef float2 cuFloatComplex;
typedef double2 cuDoubleComplex;
typedef cuFloatComplex cuComplex;

// Division scales by the divisor's size first, so that its square cannot overflow.
#define KERNSMITH_COMPLEX(C, T, f)                                                                   \
    inline C make_##C(T real, T imaginary) { return {real, imaginary}; }                             \
    inline T cuCreal##f(C z) { return z.x; }                                                         \
    inline T cuCimag##f(C z) { return z.y; }                                                         \
    inline T cuCabs##f(C z) { return hypot(z.x, z.y); }                                              \
    inline C cuConj##f(C z) { return {z.x, -z.y}; }                                                  \
    inline C cuCadd##f(C a, C b) { return {a.x + b.x, a.y + b.y}; }                                  \
    inline C cuCsub##f(C a, C b) { return {a.x - b.x, a.y - b.y}; }                                  \
    inline C cuCmul##f(C a, C b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }          \
    inline C cuCfma##f(C a, C b, C c) { return cuCadd##f(cuCmul##f(a, b), c); }                      \
    inline C cuCdiv##f(C a, C b) {                                                                   \
        const T size = fabs(b.x) + fabs(b.y);                                                        \
        const C unit = {b.x / size, b.y / size};                                                     \
        const C top = cuCmul##f({a.x / size, a.y / size}, cuConj##f(unit));                          \
        const T bottom = unit.x * unit.x + unit.y * unit.y;                                          \
        return {top.x / bottom, top.y / bottom};                                                     \
    }
KERNSMITH_COMPLEX(cuFloatComplex, float, f)
KERNSMITH_COMPLEX(cuDoubleComplex, double, )
#undef KERNSMITH_COMPLEX

inline cuComplex make_cuComplex(float real, float imaginary) { return {real, imaginary}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
