// PTX's floating-point instructions and conversions.
#pragma once

#include "types.h"

namespace kernsmith::ptx {

template <class V> inline V sat(V x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
template <class V> inline V relu(V x) { return x <= 0 ? 0 : x; }

template <class T, int mode, class V> inline V fused(V a, V b, V c) {
    if constexpr (is_class<T>) return multiply_add_to_odd(a, b, c);
    else if constexpr (mode == rn) return ::fma(a, b, c);
    else return rounded<mode, V>(a, b, c, [](V x, V y, V z) { return ::fma(x, y, z); });
}

// Negative zero is the smaller zero.
template <class V> inline V smaller(V a, V b, bool keeps_nan) {
    if (a != a || b != b) return (a != a) == keeps_nan ? a : b;
    return a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

template <int mode, class T, class S> inline T float_to_integer(Value<S> x) {
    return to_integer<mode, T>(choose<is_same<S, f64>, f64, f32>(x));
}

// The value of format T that `x` rounds to.
template <class T, int mode, bool stays_finite, class From> inline Value<T> convert(From x) {
    if constexpr (is_class<T>) {
        double wide = widen_to_odd(x);
        if (stays_finite && __builtin_fabs(wide) > T::largest) wide = __builtin_copysign(T::largest, wide);
        if constexpr (sizeof(T) == 1) return wide;
        else return read<T>(narrow<T::fraction, mode>(wide));
    } else if constexpr (mode == rn) {
        return x;
    } else {
        return rounded<mode, T>(x, x, x, [](From a, From, From) { return T(a); });
    }
}

template <class T, int mode, bool stays_finite, bool is_relu> inline u64 pack(float high, float low) {
    const auto bits = [](float x) { return write<T>(convert<T, mode, stays_finite>(is_relu ? relu(x) : x)); };
    return bits(high) << width<T> | bits(low);
}

inline u32 to_tf32(float x, bool ties_away, bool ties_to_even) {
    const u32 bits = bits_as<u32>(x);
    if (x != x) return 0x7fffe000;
    return (bits + (ties_away ? 0x1000 : ties_to_even ? 0xfff + (bits >> 13 & 1) : 0)) & 0xffffe000;
}

}  // namespace kernsmith::ptx
