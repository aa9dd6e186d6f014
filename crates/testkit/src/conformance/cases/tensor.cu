// Tensor cores, through PTX and through wmma. Every product is of the corners of A[32][32] and B[32][32], added to that of
// C[32][32]. B is stored transposed. Each result is written by rows, after the one before.
#include <cuda_bf16.h>
#include <mma.h>

using namespace nvcuda;

// The register with the elements of `matrix` from `column` on, in this lane's row of the tile that starts at `row`.
template <class T> __device__ unsigned tile(const T* matrix, int row, int column) {
    return ((const unsigned*)(matrix + (row + threadIdx.x / 4) * 32 + column))[threadIdx.x % 4];
}

template <class T> __device__ T& corner(T* matrix, int stride, int index) {
    return matrix[(index / 2 * 8 + threadIdx.x / 4) * stride + threadIdx.x % 4 * 2 + index % 2];
}

// `step` is the number of columns in a register's tile.
#define MMA(text, constraint, T, a, b, c, step, rows, out)                                                               \
    {                                                                                                                    \
        T d[4] = {corner(c, 32, 0), corner(c, 32, 1), corner(c, 32, 2), corner(c, 32, 3)};                               \
        asm("mma.sync.aligned." text ";"                                                                                 \
            : "+" constraint(d[0]), "+" constraint(d[1]), "+" constraint(d[2]), "+" constraint(d[3])                     \
            : "r"(tile(a, 0, 0)), "r"(tile(a, 8, 0)), "r"(tile(a, 0, step)), "r"(tile(a, 8, step)), "r"(tile(b, 0, 0)),  \
              "r"(tile(b, 0, step)));                                                                                    \
        for (int i = 0; i < rows / 4; ++i) corner(out, 8, i) = d[i];                                                     \
        out += rows * 8;                                                                                                 \
    }
#define LONG " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}"
#define SHORT " {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3}"

template <int m, int n, int k, class T, class Stored, class Sum>
__device__ void product(const Stored* a, const Stored* b, const Sum* c, Sum*& out) {
    wmma::fragment<wmma::matrix_a, m, n, k, T, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, m, n, k, T, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, m, n, k, Sum> sum;
    wmma::load_matrix_sync(left, a, 32);
    wmma::load_matrix_sync(right, b, 32);
    wmma::load_matrix_sync(sum, c, 32, wmma::mem_row_major);
    wmma::mma_sync(sum, left, right, sum);
    wmma::store_matrix_sync(out, sum, n, wmma::mem_row_major);
    out += m * n;
}

// Each array holds A and then B, and those of a result's type also C.
__global__ void tensor_products(const __half* halves, const __nv_bfloat16* brains, const float* floats, const double* doubles,
                                const signed char* bytes, const int* whole_c, float* out, __half* half_out,
                                double* double_out, int* whole_out) {
    const float* c = floats + 2048;
    const __half* half_c = halves + 2048;
    MMA("m16n8k16.row.col.f32.f16.f16.f32" LONG, "f", float, halves, halves + 1024, c, 8, 16, out)
    MMA("m16n8k8.row.col.f32.f16.f16.f32" SHORT, "f", float, halves, halves + 1024, c, 8, 16, out)
    MMA("m16n8k16.row.col.f32.bf16.bf16.f32" LONG, "f", float, brains, brains + 1024, c, 8, 16, out)
    MMA("m16n8k8.row.col.f32.tf32.tf32.f32" LONG, "f", float, floats, floats + 1024, c, 4, 16, out)
    MMA("m16n8k4.row.col.f32.tf32.tf32.f32" SHORT, "f", float, floats, floats + 1024, c, 4, 16, out)
    MMA("m16n8k32.row.col.s32.s8.s8.s32" LONG, "r", int, bytes, bytes + 1024, whole_c, 16, 16, whole_out)
    MMA("m16n8k16.row.col.satfinite.s32.u8.s8.s32" SHORT, "r", int, bytes, bytes + 1024, whole_c, 16, 16, whole_out)
    MMA("m8n8k16.row.col.s32.s8.u8.s32 {%0,%1}, {%4}, {%8}, {%0,%1}", "r", int, bytes, bytes + 1024, whole_c, 16, 8, whole_out)
    const int first = threadIdx.x / 4 * 32 + threadIdx.x % 4;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%4,%5};"
        : "=d"(corner(double_out, 8, 0)), "=d"(corner(double_out, 8, 1))
        : "d"(doubles[first]), "d"(doubles[1024 + first]), "d"(corner(doubles + 2048, 32, 0)), "d"(corner(doubles + 2048, 32, 1)));
    double_out += 64;

    // As kernels do it: through shared memory, with B stored by rows.
    __shared__ alignas(16) __half a[16][16], b[16][8], result[16][8];
    for (int i = threadIdx.x; i < 256; i += 32) a[i / 16][i % 16] = halves[i / 16 * 32 + i % 16];
    for (int i = threadIdx.x; i < 128; i += 32) b[i / 8][i % 8] = halves[1024 + i % 8 * 32 + i / 8];
    __syncwarp();
    const auto address = [](const void* row) { return unsigned(__cvta_generic_to_shared(row)); };
    unsigned r[6], d[2] = {tile(half_c, 0, 0), tile(half_c, 8, 0)};
    asm volatile("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address(&a[threadIdx.x % 16][threadIdx.x / 16 * 8])));
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%0}, [%1];" : "=r"(r[4]) : "r"(address(b[threadIdx.x % 8])));
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(r[5]) : "l"(b[8 + threadIdx.x % 8]));
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(r[5]));
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
                 : "+r"(d[0]), "+r"(d[1]) : "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]), "r"(r[4]), "r"(r[5]));
    asm volatile("stmatrix.sync.aligned.x2.m8n8.shared.b16 [%0], {%1, %2};" ::"r"(address(result[threadIdx.x % 16])), "r"(d[0]), "r"(d[1]) : "memory");
    __syncwarp();
    for (int i = threadIdx.x; i < 128; i += 32) half_out[i] = result[i / 8][i % 8];
    half_out += 128;

    product<16, 16, 16, __half>(halves, halves + 1024, c, out);
    product<32, 8, 16, __half>(halves, halves + 1024, c, out);
    product<8, 32, 16, __nv_bfloat16>(brains, brains + 1024, c, out);
    product<16, 16, 8, wmma::precision::tf32>(floats, floats + 1024, c, out);
    product<16, 16, 16, __half>(halves, halves + 1024, half_c, half_out);
    product<16, 16, 16, signed char>(bytes, bytes + 1024, whole_c, whole_out);
    product<8, 8, 4, double>(doubles, doubles + 1024, doubles + 2048, double_out);

    // The other layouts, with both arrays read by columns, no C, and the result doubled element by element.
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::col_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0);
    wmma::load_matrix_sync(left, halves + 1024, 32);
    wmma::load_matrix_sync(right, halves, 32);
    wmma::mma_sync(sum, left, right, sum);
    for (int i = 0; i < sum.num_elements; ++i) sum.x[i] *= 2;
    wmma::store_matrix_sync(out, sum, 16, wmma::mem_col_major);
    out[256 + threadIdx.x] = __uint_as_float(__float_as_uint(wmma::__float_to_tf32(c[threadIdx.x])) & 0xffffe000);
}
