// Bit, integer and floating-point functions. Each thread writes one row of results.
#include <math.h>
#include <stdint.h>

__global__ void bit_functions(const uint32_t* first, const uint32_t* second, uint32_t* out) {
    const uint32_t a = first[threadIdx.x], b = second[threadIdx.x];
    const unsigned long long wide = (unsigned long long)a << 32 | b;
    const uint32_t row[] = {
        (uint32_t)__popc(a), (uint32_t)__popcll(wide), (uint32_t)__clz(a), (uint32_t)__clzll(wide),
        (uint32_t)__ffs(a), (uint32_t)__ffsll(wide), __brev(a), (uint32_t)(__brevll(wide) >> 16),
        __funnelshift_l(a, b, b), __funnelshift_r(a, b, b), __funnelshift_lc(a, b, b % 64), __funnelshift_rc(a, b, b % 64),
        __byte_perm(a, b, 0x5072), __umulhi(a, b), (uint32_t)__mulhi(a, b), (uint32_t)__umul64hi(wide, wide),
        (uint32_t)__mul24(a, b), __usad(a, b, 1), (uint32_t)__dp4a((int)a, (int)b, 5), __dp4a(a, b, 5u),
        __vaddus4(a, b), __vmaxs2(a, b), __vcmpgtu4(a, b), min(a, b), (uint32_t)max((int)a, (int)b),
    };
    constexpr int count = sizeof(row) / sizeof(row[0]);
    for (int i = 0; i < count; ++i) out[threadIdx.x * count + i] = row[i];
}

// The inputs lie between 0 and 1. Overloads choose the precision.
template <class T>
__global__ void math_functions(const T* in, T* out) {
    const T x = in[threadIdx.x];
    T sine, cosine;
    sincos(x, &sine, &cosine);
    static_assert(sizeof(sqrt(x)) == sizeof(T) && sizeof(abs(x)) == sizeof(T), "no promotion to double");
    const T row[] = {
        sine, cosine, tan(x), asin(x), atan2(x, T(-2)), sinh(x), tanh(x), exp(x), exp2(x), expm1(x), log(x), log2(x),
        log1p(x), sqrt(x), rsqrt(x), cbrt(x), pow(x, T(2.5)), hypot(x, T(3)), fmod(7 * x, T(2)), floor(-9 * x),
        abs(x - 1), fma(x, x, x), sinpi(x), cospi(x), erfinv(erf(x)), normcdfinv(normcdf(-3 * x)), ldexp(x, 3),
        copysign(x, T(-1)), fmin(x, T(NAN)), T(isnan(log(-x)) && isinf(x / (x - x)) && isfinite(x)),
    };
    constexpr int count = sizeof(row) / sizeof(row[0]);
    for (int i = 0; i < count; ++i) out[threadIdx.x * count + i] = row[i];
}

__global__ void to_integers(const float* in, long long* out) {
    const float x = in[threadIdx.x];
    out += 6 * threadIdx.x;
    out[0] = __float2int_rn(x);
    out[1] = __float2int_rz(x);
    out[2] = __float2int_ru(x);
    out[3] = __float2int_rd(x);
    out[4] = __float2uint_rn(x);
    out[5] = isnan(x) ? 0 : __double2ll_rd(x);
}

__global__ void chosen_rounding(const float* first, const float* second, float* out) {
    const float a = first[threadIdx.x], b = second[threadIdx.x];
    out += 6 * threadIdx.x;
    out[0] = __fmul_rd(a, b);
    out[1] = __fmul_ru(a, b);
    out[2] = __fmul_rz(a, b);
    out[3] = __fadd_rn(__fmul_rn(a, b), -a);  // never fused
    out[4] = __fmaf_rn(a, b, -a);
    out[5] = __saturatef(2 * a);
}
