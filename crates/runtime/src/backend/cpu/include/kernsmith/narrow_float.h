// Conversions to and from the 16-bit floating-point formats, shared by half and bfloat16.
#pragma once

namespace kernsmith {

// Accepts what converts to a number. A test with an operator would consider ours, which leads back to the test.
void as_number(double);

// The bits nearest to `x` in direction `mode`, in the format with `fraction` stored fraction bits.
template <int fraction, int mode> inline unsigned short round_to_narrow(double x) {
    constexpr int bias = (1 << (14 - fraction)) - 1;
    constexpr u32 infinity = 0x7fff >> fraction << fraction;
    const u64 bits = bits_as<u64>(x);
    const u32 sign = bits >> 48 & 0x8000;
    const int exponent = int(bits >> 52 & 0x7ff) - 1023 + bias;
    if (x != x) return 0x7fff;
    if (x == 0) return sign;
    const bool outwards = mode == (sign ? FE_DOWNWARD : FE_UPWARD);
    if (exponent > 2 * bias) return sign | (infinity - !(mode == FE_TONEAREST || outwards || __builtin_isinf(x)));

    // A subnormal result drops more bits. The implicit one adds to the exponent field, and so does a carry.
    const int dropped = min(52 - fraction + max(1 - exponent, 0), 63);
    const u64 significand = bits << 12 >> 12 | u64(1) << 52, halfway = u64(1) << (dropped - 1);
    const u64 kept = significand >> dropped, rest = significand & (2 * halfway - 1);
    const bool up = mode == FE_TONEAREST ? rest + (kept & 1) > halfway : outwards && rest != 0;
    return sign | ((max(exponent - 1, 0) << fraction) + kept + up);
}

// Of the two doubles around an inexact result, the odd one rounds to any narrower format as the exact result does.
inline double to_odd(double nearest, bool exact_is_below, bool exact_is_above) {
    if (bits_as<u64>(nearest) & 1 || exact_is_below == exact_is_above) return nearest;
    return bits_as<double>(bits_as<u64>(nearest) + (exact_is_above == (nearest > 0) ? 1 : -1));
}

// a * b + c for operands whose product is exact in a double.
inline double multiply_add_to_odd(double a, double b, double c) {
    const double product = a * b, sum = product + c, part = sum - product;
    const double error = (product - (sum - part)) + (c - part);
    return to_odd(sum, error < 0, error > 0);
}

template <class Number> inline double widen_to_odd(Number x) {
    if constexpr (is_floating<Number> || sizeof(Number) < 8) {
        return x;
    } else {
        const double nearest = x;
        return to_odd(nearest, __int128(x) < __int128(nearest), __int128(x) > __int128(nearest));
    }
}

template <int fraction, int mode, class Number> inline unsigned short narrow(Number x) {
    if constexpr (is_same<Number, float> && mode == FE_TONEAREST && fraction == 7) {
        const u32 bits = bits_as<u32>(x);
        return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
#ifdef __F16C__
    if constexpr (is_same<Number, float> && mode == FE_TONEAREST && fraction == 10) {
        typedef float Floats __attribute__((vector_size(16)));
        return x != x ? 0x7fff : __builtin_ia32_vcvtps2ph(Floats{x}, 0)[0];
    }
#endif
    return round_to_narrow<fraction, mode>(widen_to_odd(x));
}

template <int fraction> inline float widen(unsigned short bits) {
    if constexpr (fraction == 7) return bits_as<float>(u32(bits) << 16);
    const u32 exponent = bits & 0x7c00, rebias = exponent == 0x7c00 ? 255 - 31 : 127 - 15;
    const u32 normal = (u32(bits & 0x7fff) << 13) + (rebias << 23);
    const u32 subnormal = bits_as<u32>(float(bits & 0x3ff) * 0x1p-24f);
    return bits_as<float>(u32(bits & 0x8000) << 16 | (exponent ? normal : subnormal));
}

}  // namespace kernsmith
