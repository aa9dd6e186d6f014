// The one-pass scan of the GPU. A tile waits in shared memory, where each thread scans a run of RUN terms.
#pragma once

#include "kernsmith/chunks.cuh"
#include "kernsmith/lookback.cuh"

namespace ks {

// A place in a tile of `1 << line_shift` lines of `1 << depth_shift` terms.
struct Spot {
    int line, k;
};

struct Staging {
    Term* terms;
    int line_shift, depth_shift;

    // The start of piece `number`, if the tile is cut in memory order into pieces of DEEP terms by WIDE lines.
    template <int DEEP, int WIDE> KS_INLINE Spot piece(int number) const {
        const int shift = COLUMNS ? line_shift - log2_of(WIDE) : depth_shift - log2_of(DEEP);
        const int fast = number & ((1 << shift) - 1), slow = number >> shift;
        return COLUMNS ? Spot{fast * WIDE, slow * DEEP} : Spot{slow * WIDE, fast * DEEP};
    }

    // A gap after each run keeps the threads of a warp in different banks.
    KS_INLINE Term* at(Spot spot) const {
        if (COLUMNS) return terms + ((spot.k + unsigned(spot.k) / RUN) << line_shift) + spot.line;
        const unsigned flat = (spot.line << depth_shift) + spot.k;
        return terms + flat + flat / RUN;
    }

    KS_INLINE int next_term() const { return COLUMNS ? 1 << line_shift : 1; }
};

// Stores the tile in pieces of COUNT consecutive results, whatever the order in which it was scanned.
template <int COUNT>
KS_INLINE void store_tile(Result* first, const Strides& strides, Staging staging, Spot end) {
#pragma unroll 4
    for (int round = 0; round < RUN / COUNT; round++) {
        const Spot spot = staging.piece<COLUMNS ? 1 : COUNT, COLUMNS ? COUNT : 1>(round * THREADS + threadIdx.x);
        if (spot.line >= end.line || spot.k >= end.k) continue;
        const Term* source = staging.at(spot);
        Result* target = first + offset_of<RESULT_STEP>(strides, spot.line, spot.k);
        const int room = COLUMNS ? end.line - spot.line : end.k - spot.k;
        if (COUNT > 1 && room >= COUNT) {
            Pack<Result, COUNT> pack;
            KS_UNROLL for (int e = 0; e < COUNT; e++) pack.at[e] = source[e];
            store_pack(target, pack);
        } else {
            KS_UNROLL for (int e = 0; e < COUNT; e++) {
                if (e < room) target[e] = source[e];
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
#pragma unroll 1
    for (int round = 0; round < RUN / (UNROLL * PACK); round++) {
        const auto spot = [&](int u) { return staging.piece<ALONG, ACROSS>((round * CHUNKS + u) * THREADS + threadIdx.x); };
        const auto start = [&](int u) {
            return Start{tile.first_line + spot(u).line, (first_chunk + unsigned(spot(u).k) / ALONG) * ALONG};
        };
        visit_chunks(geometry, arguments, plane, start, [&](int u, int a, int c, Term term) {
            staging.at(spot(u))[a * staging.next_term() + c] = term;
        });
    }
    __syncthreads();

    // Total each run, then scan the totals of each line.
    Term* const run = staging.at({seat.lane, seat.run * RUN});
    const int count = seat.lane < end.line ? end.k - seat.run * RUN : 0;
    Sum sum = neutral();
    walk_run(run, staging.next_term(), count, [&](Term term, Term&) { sum = combine(sum, term); });
    int side = 0;
    exchange[side][threadIdx.x] = sum;
    __syncthreads();
    for (int distance = 1; distance < seat.runs; distance *= 2) {
        if (seat.run >= distance) sum = combine(exchange[side][threadIdx.x - distance * seat.next_run], sum);
        side ^= 1;
        exchange[side][threadIdx.x] = sum;
        __syncthreads();
    }
    sum = seat.run > 0 ? exchange[side][threadIdx.x - seat.next_run] : neutral();
    if (geometry.segments > 1) {
        const Sum total = exchange[side][threadIdx.x + (seat.runs - 1 - seat.run) * seat.next_run];
        __syncthreads();
        sum = combine(look_back(geometry, arguments, tile, seat, total, exchange), sum);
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
