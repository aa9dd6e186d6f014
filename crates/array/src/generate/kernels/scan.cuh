// The one-pass scan of the GPU. A tile waits in shared memory, where each thread scans a run of RUN terms.
#pragma once

#include "kernsmith/chunks.cuh"
#include "kernsmith/lookback.cuh"
#include "kernsmith/start.cuh"

namespace ks {

// A place in a tile of `1 << line_shift` lines of `1 << depth_shift` terms.
struct Spot {
    int line, k;
};

// The places that one thread visits.
struct Route {
    Spot first, step;

    KS_INLINE Spot operator[](int round) const { return {first.line + round * step.line, first.k + round * step.k}; }

    // How many come before `end`. Only one part of the step is not zero, and that is a power of two.
    KS_INLINE int rounds_before(Spot end) const {
        if (first.line >= end.line || first.k >= end.k) return 0;
        const int room = step.k ? end.k - first.k : end.line - first.line;
        return ((room - 1) >> (31 - __clz(step.line | step.k))) + 1;
    }
};

struct Staging {
    Term* terms;
    int line_shift, depth_shift;

    // Cuts the tile into pieces of DEEP terms by WIDE lines, and gives neighbours in memory to neighbouring threads.
    template <int DEEP, int WIDE> KS_INLINE Route route() const {
        const int thread = threadIdx.x, shift = COLUMNS ? line_shift - log2_of(WIDE) : depth_shift - log2_of(DEEP);
        const bool stays_in_line = !COLUMNS && shift > log2_of(THREADS);
        const int abreast = stays_in_line ? log2_of(THREADS) - line_shift : shift;
        const int fast = thread & ((1 << abreast) - 1), slow = thread >> abreast;
        if (COLUMNS) return {{fast * WIDE, slow * DEEP}, {0, (THREADS >> abreast) * DEEP}};
        return {{slow, fast * DEEP}, {stays_in_line ? 0 : THREADS >> abreast, (stays_in_line ? 1 << abreast : 0) * DEEP}};
    }

    KS_INLINE unsigned flat(Spot spot) const {
        return COLUMNS ? (spot.k << line_shift) + spot.line : (spot.line << depth_shift) + spot.k;
    }

    // A gap after each run keeps the threads of a warp in different banks.
    KS_INLINE Term* at(unsigned flat) const { return terms + flat + (flat / RUN & -next_term()); }

    KS_INLINE Term* at(const Route& route, int round) const { return at(flat(route.first) + round * flat(route.step)); }

    KS_INLINE int next_term() const { return COLUMNS ? 1 << line_shift : 1; }
};

// Stores the tile in pieces of COUNT consecutive results, whatever the order in which it was scanned.
template <int COUNT>
KS_INLINE void store_tile(Result* first, const Strides& strides, Staging staging, Spot end) {
    const Route route = staging.route<COLUMNS ? 1 : COUNT, COLUMNS ? COUNT : 1>();
    const int rounds = least(route.rounds_before(end), RUN / COUNT);
    const Index jump = offset_of<RESULT_STEP>(strides, route.step.line, route.step.k);
    Result* target = first + offset_of<RESULT_STEP>(strides, route.first.line, route.first.k);
#pragma unroll 4
    for (int round = 0; round < rounds; round++, target += jump) {
        const Term* source = staging.at(route, round);
        const int room = COLUMNS ? end.line - route[round].line : end.k - route[round].k;
        if (COUNT > 1 && room >= COUNT) {
            Pack<Result, COUNT> pack;
            KS_UNROLL for (int e = 0; e < COUNT; e++) pack.at[e] = source[e];
            store_pack(target, pack);
        } else {
            KS_UNROLL for (int e = 0; e < COUNT; e++) {
                if (e == 0 || e < room) target[e] = source[e];
            }
        }
    }
}

// Calls `step(term, place)` for the first `count` terms of a run. They are read eight at a time, to overlap the waits.
template <class Advance> KS_INLINE void walk_run(Term* run, int next_term, int count, Advance step) {
    KS_UNROLL for (int first = 0; first < RUN; first += 8) {
        Term terms[8];
        KS_UNROLL for (int e = 0; e < 8; e++) terms[e] = run[(first + e) * next_term];
        if (first + 8 <= count) {
            KS_UNROLL for (int e = 0; e < 8; e++) step(terms[e], run[(first + e) * next_term]);
        } else {
#pragma unroll 1
            for (int e = first; e < count; e++) step(run[e * next_term], run[e * next_term]);
            return;
        }
    }
}

KS_INLINE Sum shuffle_up(Sum sum, int lanes) {
    unsigned words[(sizeof(Sum) + 3) / 4] = {};
    memcpy(words, &sum, sizeof(Sum));
    KS_UNROLL for (unsigned& word : words) word = __shfl_up_sync(~0u, word, lanes);
    memcpy(&sum, words, sizeof(Sum));
    return sum;
}

// Gives the total of the earlier runs of a thread's line. If the line fills several warps, `sum` becomes that of all.
KS_INLINE Sum scan_runs(Sum& sum, const Seat& seat, Sum (&exchange)[THREADS]) {
    const int in_warp = least(seat.runs, seat.next_run < 32 ? 32 >> (31 - __clz(seat.next_run)) : 1);
    const int place = seat.run & (in_warp - 1);
    Sum before = neutral();
    if (in_warp > 1) {
        for (int distance = 1; distance < in_warp; distance *= 2) {
            const Sum earlier = shuffle_up(sum, distance * seat.next_run);
            if (place >= distance) sum = combine(earlier, sum);
        }
        const Sum earlier = shuffle_up(sum, seat.next_run);
        if (place > 0) before = earlier;
    }
    if (in_warp == seat.runs) return before;

    if (place == in_warp - 1) exchange[threadIdx.x] = sum;
    __syncthreads();
    const Sum* const line = &exchange[threadIdx.x - seat.run * seat.next_run];
    Sum earlier = sum = neutral();
    KS_UNROLL for (int warp = 1; warp <= THREADS / 32; warp++) {
        const int last = warp * in_warp - 1;
        if (last < seat.runs) sum = merge(sum, warp > 1, line[last * seat.next_run]);
        if (last < seat.run) earlier = sum;
    }
    return merge(earlier, seat.run >= in_warp, before, place > 0);
}

KS_INLINE void scan(const Geometry& geometry, const Arguments& arguments) {
    __shared__ Term terms[THREADS * (RUN + 1)];
    __shared__ Sum exchange[2][THREADS];
    const Tile tile(geometry, geometry.segments > 1 ? take_ticket(arguments) : blockIdx.x);
    const Plane plane(geometry, tile.plane);
    const Seat seat(geometry.line_shift);
    const Staging staging = {terms, int(geometry.line_shift), log2_of(THREADS * RUN) - int(geometry.line_shift)};
    const Index first_chunk = tile.segment * geometry.span, first_k = first_chunk * ALONG;
    const Spot end = {
        int(least<Index>(geometry.lines - tile.first_line, THREADS)),
        int(least<Index>(geometry.kept - first_k, THREADS * RUN)),
    };

    // Map the elements to terms, in memory order.
    const Route route = staging.route<ALONG, ACROSS>();
    const auto start = [&](int u) {
        return Start{tile.first_line + route[u].line, (first_chunk + unsigned(route[u].k) / ALONG) * ALONG};
    };
    visit_chunks<RUN / (ALONG * ACROSS)>(geometry, arguments, plane, start, [&](int u, int a, int c, Term term) {
        staging.at(route, u)[a * staging.next_term() + c] = term;
    });
    __syncthreads();

    // Total each run, then scan the totals of each line.
    Term* const run = staging.at(staging.flat({seat.lane, seat.run * RUN}));
    const int depth = least<Index>(geometry.length - first_k, THREADS * RUN);
    const int count = seat.lane < end.line ? depth - seat.run * RUN : 0;
    Sum total = neutral();
    bool has_total = tile.segment == 0 && seat.run == 0;  // the first run of a line holds the start value
    walk_run(run, staging.next_term(), count, [&](Term term, Term&) {
        total = merge(total, has_total, term);
        has_total = true;
    });
    Sum sum = scan_runs(total, seat, exchange[0]);
    if (geometry.segments > 1) {
        sum = merge(look_back(geometry, arguments, tile, seat, total, exchange), tile.segment > 0, sum, seat.run > 0);
    }

    walk_run(run, staging.next_term(), count, [&](Term term, Term& place) {
        const Sum next = combine(sum, term);
        place = finish(geometry, EXCLUSIVE ? sum : next);
        sum = next;
    });
    __syncthreads();

    Result* const first = result_at(geometry, arguments, plane, tile.first_line, first_k);
    if (RESULT_STEP == UNIT && geometry.stores_aligned) {
        store_tile<PACK>(first, geometry.strides[RESULT_SLOT], staging, end);
    } else {
        store_tile<1>(first, geometry.strides[RESULT_SLOT], staging, end);
    }
}

}  // namespace ks
