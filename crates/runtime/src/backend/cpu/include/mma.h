// nvcuda::wmma: matrix fragments, and their products.
#pragma once

#include "cuda_bf16.h"
#include "kernsmith/ptx/floats.h"
#include "kernsmith/ptx/matrices.h"

namespace nvcuda::wmma {

struct row_major;
struct col_major;
struct matrix_a;
struct matrix_b;
struct accumulator;
namespace precision { struct tf32; }
enum layout_t { mem_row_major, mem_col_major };

namespace kernsmith_wmma {

using namespace kernsmith;
using namespace kernsmith::ptx;

// PTX's name for a fragment's type, and the type of its elements.
template <class T>
using Format = choose<is_same<T, __half>, f16, choose<is_same<T, __nv_bfloat16>, bf16,
                      choose<is_same<T, precision::tf32>, tf32, choose<is_same<T, char>, s8, T>>>>;
template <class T> using Element = choose<is_same<T, precision::tf32>, float, T>;

// The second factor is described by its transpose.
template <class Use, int m, int n, int k, class T> struct Shape {
    static constexpr bool is_sum = is_same<Use, accumulator>, is_second = is_same<Use, matrix_b>;
    static constexpr int rows = is_second ? n : m, columns = is_sum ? n : k, distinct = rows * columns / 32;
    // A factor of halves repeats its elements until there are sixteen.
    static constexpr int count = !is_sum && is_same<T, __half> ? 16 : distinct;

    static Place place(u32 index) {
        return place_of(index % distinct, is_sum ? 2 : run_of<Element<T>>, is_second && n == 16 ? 8 : rows, columns);
    }

    static size_t offset(u32 index, u32 stride, bool is_row_major) {
        const Place at = place(index);
        return is_row_major != is_second ? size_t(at.row) * stride + at.column : size_t(at.column) * stride + at.row;
    }

private:
    // With `height` less than the number of rows, the first band of that height comes whole before the next.
    static Place place_of(u32 index, u32 run, u32 height, u32 length) {
        const u32 band = height * length / 32;
        const Place at = ptx::place_of(index % band, run, height);
        return {index / band * height + at.row, at.column};
    }
};

}  // namespace kernsmith_wmma

template <class Use, int m, int n, int k, class T, class Layout = void> struct fragment {
    using shape = kernsmith_wmma::Shape<Use, m, n, k, T>;
    using element_type = T;
    using storage_element_type = kernsmith_wmma::Element<T>;
    enum { num_elements = shape::count, num_storage_elements = shape::count };

    alignas(8) storage_element_type x[num_elements];
};

template <class Use, int m, int n, int k, class T, class Layout>
void fill_fragment(fragment<Use, m, n, k, T, Layout>& to, const kernsmith::convert_to<kernsmith_wmma::Element<T>>& value) {
    for (auto& element : to.x) element = value;
}

// The lanes meet on both sides of an access, so that they may pass values to each other through that memory.
template <class Use, int m, int n, int k, class T, class Layout>
void load_matrix_sync(fragment<Use, m, n, k, T, Layout>& to, const kernsmith::convert_to<kernsmith_wmma::Element<T>>* from,
                      unsigned int stride, layout_t layout = kernsmith::is_same<Layout, col_major> ? mem_col_major : mem_row_major,
                      KERNSMITH_SITE) {
    using Shape = kernsmith_wmma::Shape<Use, m, n, k, T>;
    __syncwarp(~0u, site);
    for (int i = 0; i < Shape::count; ++i) to.x[i] = from[Shape::offset(i, stride, layout == mem_row_major)];
    __syncwarp(~0u, site);
}

template <int m, int n, int k, class T>
void store_matrix_sync(T* to, const fragment<accumulator, m, n, k, T>& from, unsigned int stride, layout_t layout, KERNSMITH_SITE) {
    using Shape = kernsmith_wmma::Shape<accumulator, m, n, k, T>;
    __syncwarp(~0u, site);
    for (int i = 0; i < Shape::count; ++i) to[Shape::offset(i, stride, layout == mem_row_major)] = from.x[i];
    __syncwarp(~0u, site);
}

template <int m, int n, int k, class D, class T, class LayoutA, class LayoutB, class C>
void mma_sync(fragment<accumulator, m, n, k, D>& d, const fragment<matrix_a, m, n, k, T, LayoutA>& a,
              const fragment<matrix_b, m, n, k, T, LayoutB>& b, const fragment<accumulator, m, n, k, C>& c,
              bool stays_finite = false, KERNSMITH_SITE) {
    namespace ptx = kernsmith::ptx;
    using Input = kernsmith_wmma::Format<T>;
    using Output = kernsmith_wmma::Format<D>;
    using Board = ptx::Factors<Input, m, n, k>;
    const auto spread = [](const auto& factor, auto shape, auto& rows) {
        for (int i = 0; i < shape.distinct; ++i) {
            rows[shape.place(i).row][shape.place(i).column] = ptx::read<Input>(ptx::to_bits(factor.x[i]));
        }
    };
    const auto fill = [&](Board& board) {
        spread(a, kernsmith_wmma::Shape<matrix_a, m, n, k, T>{}, board.a);
        spread(b, kernsmith_wmma::Shape<matrix_b, m, n, k, T>{}, board.b);
    };
    // A GPU adds tf32 products four at a time here.
    constexpr int step = kernsmith::is_same<T, precision::tf32> ? 4 : k;
    ptx::exchange<Board>(site, fill, [&](const Board& board) {
        for (int i = 0; i < d.num_elements; ++i) {
            const ptx::Place at = kernsmith_wmma::Shape<accumulator, m, n, k, D>::place(i);
            ptx::Value<Output> sum = c.x[i];
            for (int first = 0; first < k; first += step) {
                sum = ptx::product_element<Output, Input, step>(board.a[at.row] + first, board.b[at.column] + first, sum, stays_finite);
            }
            if constexpr (kernsmith::is_class<Input>) {
                constexpr double largest = kernsmith::is_same<D, __half> ? ptx::f16::largest : __FLT_MAX__;
                if (stays_finite) sum = sum != sum ? 0 : __builtin_fmax(-largest, __builtin_fmin(sum, largest));
            }
            d.x[i] = sum;
        }
    });
}

inline float __float_to_tf32(float x) { return __uint_as_float(kernsmith::ptx::to_tf32(x, true, false)); }

}  // namespace nvcuda::wmma
