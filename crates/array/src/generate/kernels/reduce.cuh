// The reduction kernels of the GPU. The order of summation depends on the shape and strides alone.
#pragma once

#include "kernsmith/chunks.cuh"
#include "kernsmith/partials.cuh"

namespace ks {

// Leaves the total of `runs` threads, `next_run` apart, with the one whose `run` is 0. The first `filled` have terms.
template <int COUNT> KS_INLINE void fold_runs(Sum (&sums)[COUNT], int run, int runs, int next_run, Index filled) {
#ifdef KS_STRUCT_SUM
    // As bytes, since a struct may have a constructor, and for one line at a time, since it may be large.
    struct alignas(Sum) Bytes {
        unsigned char at[sizeof(Sum)];
    };
    __shared__ Bytes shared[THREADS];
    KS_UNROLL for (int c = 0; c < COUNT; c++) {
        if (c > 0) __syncthreads();
        for (int half = runs / 2; half > 0; half /= 2) {
            if (run >= half && run < 2 * half) *reinterpret_cast<Sum*>(&shared[threadIdx.x]) = sums[c];
            __syncthreads();
            if (run < half && run + half < filled) {
                sums[c] = combine(sums[c], *reinterpret_cast<Sum*>(&shared[threadIdx.x + half * next_run]));
            }
        }
    }
#else
    __shared__ Sum shared[COUNT][THREADS];
    for (int half = runs / 2; half > 0; half /= 2) {
        if (run >= half && run < 2 * half) {
            KS_UNROLL for (int c = 0; c < COUNT; c++) shared[c][threadIdx.x] = sums[c];
        }
        __syncthreads();
        if (run < half) {
            KS_UNROLL for (int c = 0; c < COUNT; c++) {
                sums[c] = merge(sums[c], true, shared[c][threadIdx.x + half * next_run], run + half < filled);
            }
        }
    }
#endif
}

// Reduces one segment of each line of a strip, to results or to partial results.
KS_INLINE void reduce(const Geometry& geometry, const Arguments& arguments) {
    const Tile tile(geometry, blockIdx.x);
    const Plane plane(geometry, tile.plane);
    const Seat seat(geometry.line_shift - log2_of(ACROSS));
    const Index line = tile.first_line + seat.lane * ACROSS;
    const Index first = tile.segment * geometry.span;
    const Index end = least((tile.segment + 1) * geometry.span, (geometry.length + ALONG - 1) / ALONG);

    Sum sums[ACROSS];
    KS_UNROLL for (int c = 0; c < ACROSS; c++) sums[c] = neutral();
    for (Index chunk = first + seat.run; chunk < end; chunk += seat.runs * CHUNKS) {
        const auto start = [&](int u) { return Start{line, (chunk + u * seat.runs) * ALONG}; };
        visit_chunks(geometry, arguments, plane, start, [&](int u, int a, int c, Term term) {
            sums[c] = merge(sums[c], a > 0 || u > 0 || chunk > first + seat.run, term);
        });
    }

    fold_runs(sums, seat.run, seat.runs, seat.next_run, end - first);
    KS_UNROLL for (int c = 0; c < ACROSS; c++) {
        if (seat.run != 0 || line + c >= geometry.lines) break;
        if (geometry.partials) {
            const Index number = line_number(geometry, tile.plane, line, c);
            static_cast<Sum*>(arguments.scratch)[number * geometry.segments + tile.segment] = sums[c];
        } else {
            store_result(geometry, arguments, plane, line + c, 0, with_start(geometry, sums[c]));
        }
    }
}

// Joins partial results. The grid says how many results share a block.
KS_INLINE void join(const Geometry& geometry, const Arguments& arguments) {
    int runs = THREADS;
    while (Index(gridDim.x) * (THREADS / runs) < geometry.results) runs /= 2;
    const int run = threadIdx.x % runs;
    const Index number = Index(blockIdx.x) * (THREADS / runs) + threadIdx.x / runs;

    Sum sum[1] = {neutral()};
    if (number < geometry.results) {
        const Sum* partials = static_cast<const Sum*>(arguments.scratch) + number * geometry.partials;
#pragma unroll 8
        for (Index part = run; part < geometry.partials; part += runs) sum[0] = merge(sum[0], part > run, partials[part]);
    }
    fold_runs(sum, run, runs, 1, geometry.partials);
    if (run == 0 && number < geometry.results) store_joined(geometry, arguments, number, sum[0]);
}

}  // namespace ks
