// Source written for NVRTC defines the library's names itself, and uses what our headers do not test elsewhere.
#include <cuda_bf16.h>

typedef unsigned long long uint64_t;
typedef long long int64_t;
#define M_PI 3.0

template <class T> __device__ T abs(T x) { return x; }

// Each element is 1 if its fact holds.
__global__ void facts(int* out) {
    const auto near = [](double found, double expected) { return fabs(found / expected - 1) < 1e-13; };
    volatile __half shared_half = __float2half(1.5f);
    shared_half = __half(shared_half) + __half(1);
    const __half_raw raw = __half(1.0f);
    const bool facts[] = {
        __half2float(shared_half) == 2.5f,
        raw.x == 0x3c00,
        float(__nv_bfloat16(__half(3))) == 3,
        __half2int_rd(__float2half(-1.5f)) == -2,
        // Rounding through float or double first would land on a tie and go down.
        __half_as_ushort(__double2half(1 + 0x1p-11 + 0x1p-40)) == 0x3c01,
        __bfloat16_as_ushort(__ll2bfloat16_rn((1ll << 62) + (1ll << 54) + 1)) == 0x5e81,
        __bfloat16_as_ushort(__hfma(__nv_bfloat16(1.0625f), __nv_bfloat16(1.0625f), __nv_bfloat16(1e-30f))) == 0x3f91,
        __hisnan(__float2half(nanf(""))) && __hisinf(__float2half(-1e6f)) == -1,
        __hgtu(__float2half(nanf("")), 0) && !__hgt(__float2half(nanf("")), 0),
        __int2float_ru(16777217) == 16777218.0f && __double2float_rz(0.1) < 0.1,
        __fns(0b101100, 0, 2) == 3 && __fns(0b101100, 4, -2) == 2,
        sinpi(1e6) == 0 && cospi(0.5) == 0,
        near(erfcx(30.0), 0.018795888861416751),
        near(erfcinv(1e-200), 21.37478304902626),
        near(erfinv(1e-10), 8.8622692545275801e-11),
        near(cyl_bessel_i0(3.0), 4.8807925858650241) && near(cyl_bessel_i1(-3.0), -3.9533702174026094),
        abs(-1.5f) == 1.5f && sizeof(sqrt(4)) == 8 && sizeof(sqrt(4.0f)) == 4,
        __vsetlts4(0x80017f00, 0x01010101) == 0x01000001 && __vsads2(0xffff0005, 0x00020001) == 7,
        near(norm3d(2.0, 3.0, 6.0), 7),
    };
    for (bool holds : facts) *out++ = holds;
}
