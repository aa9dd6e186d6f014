// Matrices that are spread over the lanes of a warp: how they are laid out, moved and multiplied.
#pragma once

#include "types.h"

namespace kernsmith::ptx {

// Every lane fills in its part of one Board, and then reads what it needs. The board is on the first lane's stack.
template <class Board, class Fill, class Use> inline void exchange(Site site, Fill fill, Use use) {
    Board own;
    Board* const board = shuffle(~0u, &own, 0, site);
    KERNSMITH_OBSERVE(borrow, board, sizeof(Board));
    if (board) fill(*board);
    if (__ballot_sync(~0u, 1, site) != ~0u) fail(Op::assertion, "every lane of the warp takes part in a matrix operation", site);
    use(*board);
    __syncwarp(~0u, site);
}

struct Place {
    u32 row, column;
};

// Where this lane's element `index` lies. A matrix is cut into tiles of 8 rows, in which four lanes share a row and each
// holds `run` neighbours. The tiles go down `rows` rows, and then across.
inline Place place_of(u32 index, u32 run, u32 rows) {
    const u32 tile = index / run, self = lane();
    return {tile % (rows / 8) * 8 + self / 4, (tile / (rows / 8) * 4 + self % 4) * run + index % run};
}

struct Rows {
    u16* starts[32];

    u16& element(u32 matrix, u32 index, bool transposed) const {
        const Place at = place_of(index, 2, 8);
        return transposed ? starts[8 * matrix + at.column][at.row] : starts[8 * matrix + at.row][at.column];
    }
};

template <int count> inline void load_matrices(u64 (&to)[count], char* row, bool transposed, Site site) {
    if (lane() < 8 * count) KERNSMITH_OBSERVE(align, row, 16);
    exchange<Rows>(site, [=](Rows& rows) { rows.starts[lane()] = reinterpret_cast<u16*>(row); }, [&](Rows& rows) {
        for (int i = 0; i < count; ++i) to[i] = rows.element(i, 0, transposed) | u32(rows.element(i, 1, transposed)) << 16;
    });
}

template <int count> inline void store_matrices(char* row, const u64 (&from)[count], bool transposed, Site site) {
    if (lane() < 8 * count) KERNSMITH_OBSERVE(align, row, 16);
    exchange<Rows>(site, [=](Rows& rows) { rows.starts[lane()] = reinterpret_cast<u16*>(row); }, [&](Rows& rows) {
        for (int i = 0; i < 2 * count; ++i) rows.element(i / 2, i % 2, transposed) = from[i / 2] >> i % 2 * 16;
    });
}

inline u32 transpose_matrix(u32 pair, Site site) {
    const u32 row = lane() / 4, first = lane() % 4 * 8 + row / 2, shift = row % 2 * 16;
    const u32 low = shuffle(~0u, pair, first, site), high = shuffle(~0u, pair, first + 4, site);
    return (low >> shift & 0xffff) | high >> shift << 16;
}

// The two factors of a product. `b` is transposed, so that each element of the result comes from a row of each.
template <class A, u32 m, u32 n, u32 k> struct Factors {
    using Number = choose<is_class<A>, float, choose<is_same<A, f64>, f64, s32>>;
    Number a[m][k], b[n][k];
};

// The exponent that `x` has in a format whose least one is `least`. Zero's is far below all others.
inline int exponent_in(float x, int least) {
    const int exponent = int(bits_as<u32>(x) >> 23 & 0xff) - 127;
    return x == 0 ? -1000 : exponent < least ? least : exponent;
}

// c + a . b as an H100's tensor cores add it. The exact products and `c` are cut to 25 bits below the largest exponent
// among them, and summed. A float result is cut too, and a half is rounded.
template <class D, class A, u32 k> inline double tensor_sum(const float* a, const float* b, float c) {
    int top = ::max(exponent_in(c, is_same<D, f16> ? f16::least_exponent : -126), -133);
    double plain = c;
    for (u32 i = 0; i < k; ++i) {
        top = ::max(top, exponent_in(a[i], A::least_exponent) + exponent_in(b[i], A::least_exponent));
        plain += double(a[i]) * b[i];
    }
    if (!__builtin_isfinite(plain)) return plain;
    const double scale = bits_as<double>(u64(1023 + 25 - top) << 52);
    s64 units = int(c * scale);
    for (u32 i = 0; i < k; ++i) units += int(double(a[i]) * b[i] * scale);
    const double sum = units / scale;
    if (is_same<D, f16> || __builtin_fabs(sum) >= 0x1p128) return sum;
    const float nearest = sum;
    return bits_as<float>(bits_as<u32>(nearest) - (__builtin_fabs(nearest) > __builtin_fabs(sum)));
}

// One element of a product whose inputs have the type A, and whose result has the type D.
template <class D, class A, u32 k, class Number> inline Value<D> product_element(const Number* a, const Number* b, Value<D> c, bool clamps) {
    if constexpr (is_class<A>) {
        return tensor_sum<D, A, k>(a, b, c);
    } else if constexpr (is_same<A, f64>) {
        for (u32 i = 0; i < k; ++i) c = __builtin_fma(a[i], b[i], c);
        return c;
    } else {
        s64 sum = c;
        for (u32 i = 0; i < k; ++i) sum += a[i] * b[i];
        return clamps ? clamp_to<s32>(sum) : s32(sum);
    }
}

// The number of elements in a register.
template <class T> constexpr u32 run_of = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

template <class T> inline Value<T> element_of(const u64* registers, u32 index) {
    return read<T>(registers[index / run_of<T>] >> index % run_of<T> * width<T>);
}

template <class D, class A, class B, class C, int d_count, int a_count, int b_count, int c_count>
inline void mma(u64 (&d)[d_count], const u64 (&a)[a_count], const u64 (&b)[b_count], const u64 (&c)[c_count], bool clamps, Site site) {
    constexpr u32 run = run_of<A>, k = 4 * run * b_count, m = 8 * a_count / b_count;
    static_assert(4 * d_count * run_of<D> == m && 4 * c_count * run_of<C> == m, "the operands of `mma` do not fit its shape");
    using Board = Factors<A, m, 8, k>;
    const auto fill = [&](Board& board) {
        for (u32 i = 0; i < a_count * run; ++i) board.a[place_of(i, run, m).row][place_of(i, run, m).column] = element_of<A>(a, i);
        for (u32 i = 0; i < b_count * run; ++i) board.b[place_of(i, run, 8).row][place_of(i, run, 8).column] = element_of<B>(b, i);
    };
    exchange<Board>(site, fill, [&](const Board& board) {
        for (u64& bits : d) bits = 0;
        for (u32 i = 0; i < m / 4; ++i) {
            const Place at = place_of(i, 2, m);
            const auto sum = product_element<D, A, k>(board.a[at.row], board.b[at.column], element_of<C>(c, i), clamps);
            d[i / run_of<D>] |= write<D>(sum) << i % run_of<D> * width<D>;
        }
    });
}

}  // namespace kernsmith::ptx
