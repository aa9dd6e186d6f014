// The reduction and scan kernels of the CPU. Tiles depend on the shape alone, and so does the order of summation.
#pragma once

#include "kernsmith/loops.cuh"
#include "kernsmith/partials.cuh"

namespace ks {

// The most lines in a strip of columns.
constexpr int WIDEST = 256;

KS_INLINE Term term(const Loops& loops, int c, Index k) {
    Chunk chunk = loops.load(c, k);
    return loops.map(chunk, c, k);
}

KS_INLINE void store(const Loops& loops, int c, Index k, Sum total) {
    store_result(loops.geometry, loops.arguments, loops.plane, loops.tile.first_line + c, k, total);
}

// The partial results of a line, one for each segment.
KS_INLINE Sum* partials(const Loops& loops, int c) {
    const Index number = line_number(loops.geometry, loops.tile.plane, loops.tile.first_line, c);
    return static_cast<Sum*>(loops.arguments.scratch) + number * loops.geometry.segments;
}

// Runs `step(sum, c, k)` over the tile in memory order, from `start(c)` at `first`, and hands each line's sum to
// `stop(c, sum)`.
template <class Start, class Advance, class Stop>
KS_INLINE void sweep(const Loops& loops, Index first, Start start, Advance step, Stop stop) {
    if constexpr (COLUMNS) {
        Sum sums[WIDEST];
        for (int c = 0; c < loops.width; c++) sums[c] = start(c);
        for (Index k = first; k < loops.end; k++) {
            KS_INDEPENDENT for (int c = 0; c < loops.width; c++) sums[c] = step(sums[c], c, k);
        }
        for (int c = 0; c < loops.width; c++) stop(c, sums[c]);
    } else {
        for (int c = 0; c < loops.width; c++) {
            Sum sum = start(c);
            for (Index k = first; k < loops.end; k++) sum = step(sum, c, k);
            stop(c, sum);
        }
    }
}

template <class Stop> KS_INLINE void total_in_order(const Loops& loops, Stop stop) {
    const auto add = [&](Sum sum, int c, Index k) { return combine(sum, term(loops, c, k)); };
    const bool from_term = !start_is_neutral() && loops.first < loops.end;
    const auto start = [&](int c) { return from_term ? Sum(term(loops, c, loops.first)) : neutral(); };
    sweep(loops, loops.first + from_term, start, add, stop);
}

KS_INLINE void reduce(const Geometry& geometry, const Arguments& arguments) {
    const Loops loops(geometry, arguments);
    const auto stop = [&](int c, Sum sum) {
        if (geometry.partials) {
            partials(loops, c)[loops.tile.segment] = sum;
        } else {
            store(loops, c, 0, with_start(geometry, sum));
        }
    };
    // Several sums side by side fill the vector registers.
    constexpr int LANES = 32;
    if (COLUMNS || loops.end - loops.first < 2 * LANES) return total_in_order(loops, stop);
    for (int c = 0; c < loops.width; c++) {
        Sum sums[LANES];
        Index k = loops.first;
        KS_INDEPENDENT for (int lane = 0; lane < LANES; lane++) sums[lane] = merge(neutral(), false, term(loops, c, k + lane));
        k += LANES;
        for (; k + LANES <= loops.end; k += LANES) {
            KS_INDEPENDENT for (int lane = 0; lane < LANES; lane++) sums[lane] = combine(sums[lane], term(loops, c, k + lane));
        }
        for (int lane = 0; k < loops.end; k++, lane++) sums[lane] = combine(sums[lane], term(loops, c, k));
        for (int half = LANES / 2; half > 0; half /= 2) {
            for (int lane = 0; lane < half; lane++) sums[lane] = combine(sums[lane], sums[lane + half]);
        }
        stop(c, sums[0]);
    }
}

KS_INLINE void join(const Geometry& geometry, const Arguments& arguments) {
    for (Index number = blockIdx.x; number < geometry.results; number += gridDim.x) {
        const Sum* partials = static_cast<const Sum*>(arguments.scratch) + number * geometry.partials;
        Sum sum = neutral();
        for (Index part = 0; part < geometry.partials; part++) sum = merge(sum, part > 0, partials[part]);
        store_joined(geometry, arguments, number, sum);
    }
}

// The first pass of a scan whose lines are cut into segments.
KS_INLINE void totals(const Geometry& geometry, const Arguments& arguments) {
    const Loops loops(geometry, arguments);
    total_in_order(loops, [&](int c, Sum sum) { partials(loops, c)[loops.tile.segment] = sum; });
}

KS_INLINE void scan(const Geometry& geometry, const Arguments& arguments) {
    const Loops loops(geometry, arguments);
    const auto start = [&](int c) {
        Sum sum = neutral();
        for (unsigned segment = 0; segment < loops.tile.segment; segment++) sum = combine(sum, partials(loops, c)[segment]);
        return sum;
    };
    const auto step = [&](Sum sum, int c, Index k) {
        const Sum next = combine(sum, term(loops, c, k));
        store(loops, c, k, EXCLUSIVE ? sum : next);
        return next;
    };
    sweep(loops, loops.first, start, step, [](int, Sum) {});
}

}  // namespace ks
