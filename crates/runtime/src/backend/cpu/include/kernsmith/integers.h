// Integer and bit intrinsics.
#pragma once

extern "C" {
int abs(int) noexcept;
long labs(long) noexcept;
long long llabs(long long) noexcept;
}

inline int __popc(unsigned int x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

inline unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
    return __builtin_bswap64(x);
}
inline unsigned int __brev(unsigned int x) { return __brevll(x) >> 32; }

// The position of the `offset`-th set bit from `base`, upwards or downwards by the sign of `offset`.
inline unsigned int __fns(unsigned int mask, unsigned int base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : 0xffffffff;
    const int step = offset > 0 ? 1 : -1;
    for (unsigned int bit = base; bit < 32; bit += step) {
        if (mask >> bit & 1 && (offset -= step) == 0) return bit;
    }
    return 0xffffffff;
}

namespace kernsmith {
inline u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }

// The `bits`-wide field number `index` of `word`, extended by the sign of T.
template <int bits, class T> inline T field(T word, int index) {
    return T(u32(word) << (32 - bits * (index + 1))) >> (32 - bits);
}
template <int bits, class T> inline T dot(T a, T b, int first_byte, T sum) {
    for (int i = 0; i < 32 / bits; ++i) sum = u32(sum) + u32(field<bits>(a, i) * field<8>(b, first_byte + i));
    return sum;
}
}  // namespace kernsmith

inline unsigned int __funnelshift_lc(unsigned int low, unsigned int high, unsigned int shift) {
    return kernsmith::join(low, high) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned int __funnelshift_rc(unsigned int low, unsigned int high, unsigned int shift) {
    return kernsmith::join(low, high) >> (shift < 32 ? shift : 32);
}
inline unsigned int __funnelshift_l(unsigned int low, unsigned int high, unsigned int shift) {
    return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned int __funnelshift_r(unsigned int low, unsigned int high, unsigned int shift) {
    return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned int __byte_perm(unsigned int x, unsigned int y, unsigned int selector) {
    unsigned int result = 0;
    for (int i = 0; i < 4; ++i) result |= (kernsmith::join(x, y) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned int __umulhi(unsigned int x, unsigned int y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return (unsigned __int128)x * y >> 64;
}
inline int __mul24(int x, int y) { return (long long)kernsmith::field<24>(x, 0) * kernsmith::field<24>(y, 0); }
inline unsigned int __umul24(unsigned int x, unsigned int y) { return (x & 0xffffff) * (y & 0xffffff); }

inline int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
inline int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
inline unsigned int __uhadd(unsigned int x, unsigned int y) { return ((unsigned long long)x + y) >> 1; }
inline unsigned int __urhadd(unsigned int x, unsigned int y) { return ((unsigned long long)x + y + 1) >> 1; }
inline unsigned int __sad(int x, int y, unsigned int z) { return (x > y ? 0u + x - y : 0u + y - x) + z; }
inline unsigned int __usad(unsigned int x, unsigned int y, unsigned int z) { return (x > y ? x - y : y - x) + z; }

#define KERNSMITH_DOT_PRODUCTS(T, Shorts, Bytes)                                                     \
    inline T __dp4a(T a, T b, T c) { return kernsmith::dot<8>(a, b, 0, c); }                         \
    inline T __dp2a_lo(T a, T b, T c) { return kernsmith::dot<16>(a, b, 0, c); }                     \
    inline T __dp2a_hi(T a, T b, T c) { return kernsmith::dot<16>(a, b, 2, c); }                     \
    inline T __dp4a(Bytes a, Bytes b, T c) {                                                         \
        return __dp4a(kernsmith::bits_as<T>(a), kernsmith::bits_as<T>(b), c);                        \
    }                                                                                                \
    inline T __dp2a_lo(Shorts a, Bytes b, T c) {                                                     \
        return __dp2a_lo(kernsmith::bits_as<T>(a), kernsmith::bits_as<T>(b), c);                     \
    }                                                                                                \
    inline T __dp2a_hi(Shorts a, Bytes b, T c) {                                                     \
        return __dp2a_hi(kernsmith::bits_as<T>(a), kernsmith::bits_as<T>(b), c);                     \
    }
KERNSMITH_DOT_PRODUCTS(int, short2, char4)
KERNSMITH_DOT_PRODUCTS(unsigned int, ushort2, uchar4)
#undef KERNSMITH_DOT_PRODUCTS

// The packed intrinsics (__vadd4 and the like) apply one formula in `x` and `y` to each byte or each half word.
namespace kernsmith {
template <int bits, class T, class Formula> inline u32 packed(u32 a, u32 b, Formula formula) {
    constexpr int ones = (1 << bits) - 1, low = T(-1) < 0 ? -(1 << (bits - 1)) : 0;
    u32 result = 0;
    for (int i = 0; i < 32 / bits; ++i) {
        result |= u32(formula(field<bits>(T(a), i), field<bits>(T(b), i), low, low + ones) & ones) << bits * i;
    }
    return result;
}
constexpr int saturate(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
}  // namespace kernsmith

#define KERNSMITH_PACKED_AS(name, bits, T, formula)                                                     \
    template <int = 0> inline unsigned int name(unsigned int a, unsigned int b = 0) {                   \
        return kernsmith::packed<bits, T>(a, b, [](int x, int y, int low, int high) { return formula; }); \
    }
#define KERNSMITH_PACKED(name, T, formula) \
    KERNSMITH_PACKED_AS(name##2, 16, T, formula) KERNSMITH_PACKED_AS(name##4, 8, T, formula)
#define KERNSMITH_PACKED_SIGNS(name, formula) \
    KERNSMITH_PACKED(name##s, int, formula) KERNSMITH_PACKED(name##u, unsigned int, formula)
KERNSMITH_PACKED(__vadd, int, x + y)
KERNSMITH_PACKED(__vsub, int, x - y)
KERNSMITH_PACKED(__vneg, int, -x)
KERNSMITH_PACKED(__vabs, int, x < 0 ? -x : x)
KERNSMITH_PACKED(__vaddss, int, kernsmith::saturate(x + y, low, high))
KERNSMITH_PACKED(__vsubss, int, kernsmith::saturate(x - y, low, high))
KERNSMITH_PACKED(__vaddus, unsigned int, kernsmith::saturate(x + y, low, high))
KERNSMITH_PACKED(__vsubus, unsigned int, kernsmith::saturate(x - y, low, high))
KERNSMITH_PACKED(__vnegss, int, kernsmith::saturate(-x, low, high))
KERNSMITH_PACKED(__vabsss, int, kernsmith::saturate(x < 0 ? -x : x, low, high))
KERNSMITH_PACKED(__vavgs, int, (x + y + (x + y < 0 ? -1 : 1)) / 2)
KERNSMITH_PACKED(__vhaddu, unsigned int, (x + y) / 2)
KERNSMITH_PACKED(__vavgu, unsigned int, (x + y + 1) / 2)
#define KERNSMITH_COMPARISON(define, name, ...) define(__vcmp##name, __VA_ARGS__ ? -1 : 0) define(__vset##name, __VA_ARGS__)
KERNSMITH_COMPARISON(KERNSMITH_PACKED, eq, int, x == y)
KERNSMITH_COMPARISON(KERNSMITH_PACKED, ne, int, x != y)
KERNSMITH_COMPARISON(KERNSMITH_PACKED_SIGNS, gt, x > y)
KERNSMITH_COMPARISON(KERNSMITH_PACKED_SIGNS, ge, x >= y)
KERNSMITH_COMPARISON(KERNSMITH_PACKED_SIGNS, lt, x < y)
KERNSMITH_COMPARISON(KERNSMITH_PACKED_SIGNS, le, x <= y)
#undef KERNSMITH_COMPARISON
KERNSMITH_PACKED_SIGNS(__vmin, x < y ? x : y)
KERNSMITH_PACKED_SIGNS(__vmax, x > y ? x : y)
KERNSMITH_PACKED_SIGNS(__vabsdiff, x > y ? x - y : y - x)
#undef KERNSMITH_PACKED_SIGNS
#undef KERNSMITH_PACKED
#undef KERNSMITH_PACKED_AS

#define KERNSMITH_SUM_OF_DIFFERENCES(sign)                                               \
    template <int = 0> inline unsigned int __vsad##sign##2(unsigned int a, unsigned int b) { \
        return __dp2a_lo(__vabsdiff##sign##2(a, b), 0x0101u, 0u);                        \
    }                                                                                    \
    template <int = 0> inline unsigned int __vsad##sign##4(unsigned int a, unsigned int b) { \
        return __dp4a(__vabsdiff##sign##4(a, b), 0x01010101u, 0u);                       \
    }
KERNSMITH_SUM_OF_DIFFERENCES(s)
KERNSMITH_SUM_OF_DIFFERENCES(u)
#undef KERNSMITH_SUM_OF_DIFFERENCES
