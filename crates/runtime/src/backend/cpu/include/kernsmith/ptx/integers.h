// PTX's integer and bit instructions, with the results that it defines where C++ does not.
#pragma once

#include "types.h"

namespace kernsmith::ptx {

template <class T> inline T high_product(T a, T b) { return (unsigned __int128)a * (unsigned __int128)b >> width<T>; }

// The host would trap on the first two.
template <class T> inline T quotient(T a, T b) { return b == 0 ? T(-1) : is_signed<T> && b == T(-1) ? T(-u64(a)) : a / b; }

// The flag lasts from one statement to the next, so each thread of the block has its own.
static thread_local bool carries[1024];

template <bool takes, bool gives, class T> inline T add_with_carry(T a, T b, bool first_carry = false) {
    const unsigned __int128 sum = (unsigned __int128)Bits<T>(a) + Bits<T>(b) + (takes ? carries[thread_rank()] : first_carry);
    if (gives) carries[thread_rank()] = sum >> width<T>;
    return sum;
}

// As in the hardware, the flag is set when nothing was borrowed.
template <bool takes, bool gives, class T> inline T subtract_with_borrow(T a, T b) {
    return add_with_carry<takes, gives>(a, T(~b), true);
}

template <int bits, class A, class B> inline u32 dot_product(A a, B b, int first_byte) {
    u32 sum = 0;
    for (int i = 0; i < 32 / bits; ++i) sum += u32(field<bits>(a, i)) * u32(field<8>(b, first_byte + i));
    return sum;
}

template <class T> inline T shift_left(T a, u32 count) { return count < width<T> ? u64(a) << count : 0; }
template <class T> inline T shift_right(T a, u32 count) { return count < width<T> ? a >> count : a < 0 ? -1 : 0; }

inline u32 look_up(u32 a, u32 b, u32 c, u32 table) {
    const auto row = [=](int i) { return table >> i & 1 ? (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c) : 0; };
    return row(0) | row(1) | row(2) | row(3) | row(4) | row(5) | row(6) | row(7);
}

template <class T> inline u32 find_top_bit(T a, bool as_shift) {
    const int bit = 63 - __clzll(a < 0 ? ~a : a);
    return as_shift && bit >= 0 ? width<T> - 1 - bit : bit;
}

template <class T> inline T extract_field(T a, u32 start, u32 length) {
    start &= 0xff, length &= 0xff;
    if (length == 0) return 0;
    const u32 unused = width<T> - ::min(length, width<T>);
    return shift_right(shift_left(shift_right(a, start), unused), unused);
}

template <class T> inline T insert_field(T field, T into, u32 start, u32 length) {
    const T mask = shift_left(T(low_bits(length & 0xff)), start & 0xff);
    return (into & ~mask) | (shift_left(field, start & 0xff) & mask);
}

// The top bit of each selector asks for the byte's sign in place of the byte.
inline u32 permute(u32 a, u32 b, u32 selectors) {
    u32 result = __byte_perm(a, b, selectors);
    for (int i = 0; i < 4; ++i) {
        if (selectors >> 4 * i & 8) result = insert_field(result >> 8 * i & 0x80 ? ~0u : 0u, result, 8 * i, 8);
    }
    return result;
}

}  // namespace kernsmith::ptx
