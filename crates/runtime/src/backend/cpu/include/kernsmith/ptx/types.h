// PTX's types, and how each is read from a register's bits and written back.
#pragma once

#include "../narrow_float.h"

namespace kernsmith::ptx {

using s8 = signed char;
using u8 = unsigned char;
using s16 = short;
using u16 = unsigned short;
using s32 = int;
using s64 = long long;
using b8 = u8;
using b16 = u16;
using b32 = u32;
using b64 = u64;
using pred = bool;
using f32 = float;
using f64 = double;
using kernsmith::u32, kernsmith::u64;

// The formats that C++ lacks are computed in double, which rounds to them as the exact result does.
struct f16 { u16 bits; static constexpr int fraction = 10, least_exponent = -14; static constexpr double largest = 65504; };
struct bf16 { u16 bits; static constexpr int fraction = 7, least_exponent = -126; static constexpr double largest = 0x1.fep127; };
struct e4m3 { u8 bits; static constexpr int fraction = 3, least_exponent = -6; static constexpr double largest = 448; };
struct e5m2 { u8 bits; static constexpr int fraction = 2, least_exponent = -14; static constexpr double largest = 57344; };
struct tf32 { u32 bits; static constexpr int least_exponent = -126; };

constexpr int rn = FE_TONEAREST, rz = FE_TOWARDZERO, rm = FE_DOWNWARD, rp = FE_UPWARD;
constexpr int rni = rn, rzi = rz, rmi = rm, rpi = rp;

template <bool first, class A, class B> struct Choose { using type = A; };
template <class A, class B> struct Choose<false, A, B> { using type = B; };
template <bool first, class A, class B> using choose = typename Choose<first, A, B>::type;

template <class T> constexpr u32 width = 8 * sizeof(T);
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> using Value = choose<is_class<T>, double, T>;
template <class T> using Bits = choose<sizeof(T) == 1, u8, choose<sizeof(T) == 2, u16, choose<sizeof(T) == 4, u32, u64>>>;
template <class T> using Wide = choose<sizeof(T) == 2, choose<is_signed<T>, s32, u32>, choose<is_signed<T>, s64, u64>>;

constexpr u64 low_bits(u32 count) { return count < 64 ? (1ull << count) - 1 : ~0ull; }

template <class T> inline T clamp_to(__int128 x) {
    constexpr __int128 high = low_bits(width<T> - is_signed<T>), low = is_signed<T> ? -high - 1 : 0;
    return x < low ? low : x > high ? high : x;
}

// The operands of an `asm` statement.
template <class T> inline u64 to_bits(T value) {
    if constexpr (is_floating<T> || is_class<T>) return bits_as<u64>(value);
    else return (u64)value;
}
template <class T> inline u64 to_word(T value) { return to_bits(value) & low_bits(sizeof(T) > 4 ? 64 : 32); }
template <class T> inline void set_bits(T& operand, u64 bits) { operand = bits_as<T>(bits); }
template <class T> inline void set_bits(volatile T& operand, u64 bits) { operand = bits_as<T>(bits); }

template <class T> inline Value<T> flushed(Value<T> x) {
    if constexpr (is_same<T, f16>) return __builtin_fabs(x) < 0x1p-14 ? x * 0 : x;
    else if constexpr (is_same<T, f32> || is_same<T, bf16>) return __builtin_fabs(x) < 0x1p-126 ? x * 0 : x;
    else return x;
}

template <class T, bool flush = false> inline Value<T> read(u64 bits) {
    if constexpr (flush) {
        return flushed<T>(read<T>(bits));
    } else if constexpr (is_same<T, tf32>) {
        return bits_as<float>(u32(bits) & 0xffffe000);
    } else if constexpr (is_same<T, e5m2>) {
        return widen<10>(bits << 8);
    } else if constexpr (is_same<T, e4m3>) {
        return (bits & 0x7f) == 0x7f ? __builtin_nan("") : widen<10>((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
    } else if constexpr (is_class<T>) {
        return widen<T::fraction>(bits);
    } else if constexpr (is_floating<T>) {
        return bits_as<T>(bits);
    } else {
        return T(bits);
    }
}

// The nearest finite 8-bit float.
template <class T> inline u64 to_byte(double x) {
    if (x != x) return 0x7f;
    const double size = __builtin_fmin(__builtin_fabs(x), T::largest);
    const int exponent = ::max(int(bits_as<u64>(size) >> 52) - 1023, T::least_exponent);
    const u64 steps = __builtin_rint(__builtin_ldexp(size, T::fraction - exponent));
    return bits_as<u64>(x) >> 63 << 7 | (((exponent - T::least_exponent) << T::fraction) + steps);
}

// A signed integer fills the register with its sign, and a float's NaN is the one that a GPU gives.
template <class T, bool flush = false> inline u64 write(Value<T> x) {
    if constexpr (flush) return write<T>(flushed<T>(x));
    else if constexpr (is_class<T> && sizeof(T) == 1) return to_byte<T>(x);
    else if constexpr (is_class<T>) return narrow<T::fraction, rn>(x);
    else if constexpr (is_same<T, f32>) return x != x ? 0x7fffffff : to_bits(x);
    else return to_bits(x);
}

// Copies a register, packs several into one, or unpacks one.
template <class T, int targets, int sources> inline void move(u64 (&to)[targets], const u64 (&from)[sources]) {
    u64 whole = 0;
    for (int i = 0; i < sources; ++i) whole |= (from[i] & low_bits(width<T> / sources)) << i * width<T> / sources;
    for (int i = 0; i < targets; ++i) to[i] = whole >> i * width<T> / targets & low_bits(width<T> / targets);
}

enum class Compare { eq, ne, lt, le, gt, ge, equ, neu, ltu, leu, gtu, geu, num, nan, lo = lt, ls = le, hi = gt, hs = ge };

template <class T> inline bool holds(Compare how, T a, T b) {
    if (a != a || b != b) return how >= Compare::equ && how != Compare::num;
    switch (how) {
    case Compare::eq: case Compare::equ: return a == b;
    case Compare::ne: case Compare::neu: return a != b;
    case Compare::lt: case Compare::ltu: return a < b;
    case Compare::le: case Compare::leu: return a <= b;
    case Compare::gt: case Compare::gtu: return a > b;
    case Compare::ge: case Compare::geu: return a >= b;
    default: return how == Compare::num;
    }
}

}  // namespace kernsmith::ptx
