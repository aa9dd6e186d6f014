// How the threads of a GPU block fetch several chunks each and visit their elements.
#pragma once

namespace ks {

// Where a chunk starts in its plane.
struct Start {
    Index line, k;
};

// Fetches COUNT chunks from number `first`, which start at `start(number)`. Runs the user's code on each element that
// is inside the plane, calls `visit(number, a, c, term)`, and stores the outputs.
template <Fit FIT, int COUNT, class Locate, class Visit>
KS_INLINE void visit_batch(
    const Geometry& geometry, const Arguments& arguments, const Plane& plane, int first, Locate start, Visit visit
) {
    Chunk chunks[COUNT];
    KS_UNROLL for (int u = 0; u < COUNT; u++) {
        // A chunk outside loads the first one again, which costs less than a branch between the loads.
        const auto [line, k] = start(first + u);
        const bool has_line = FIT == INTERIOR || line < geometry.lines, has_k = FIT == INTERIOR || k < geometry.length;
#ifdef __KERNSMITH_CPU__
        // Another thread may be storing that chunk. Its values are never used, but the check cannot know that.
        if (!has_line || !has_k) continue;
#endif
        chunks[u].template load<FIT>(geometry, arguments, plane, has_line ? line : 0, has_k ? k : 0);
    }
    issue_loads();
    KS_UNROLL for (int u = 0; u < COUNT; u++) {
        const auto [line, k] = start(first + u);
        if (FIT != INTERIOR && (line >= geometry.lines || k >= geometry.length)) continue;
        const int along = FIT >= (COLUMNS ? INTERIOR : WHOLE) ? ALONG : least<Index>(geometry.length - k, ALONG);
        const int across = FIT >= WHOLE || !COLUMNS ? ACROSS : least<Index>(geometry.lines - line, ACROSS);
        KS_UNROLL for (int a = 0; a < ALONG; a++) {
            if (a >= along) break;
            KS_UNROLL for (int c = 0; c < ACROSS; c++) {
                if (c < across) visit(first + u, a, c, chunks[u].map(geometry, arguments, plane, line, k, a, c));
            }
        }
        chunks[u].template store<FIT>(geometry, arguments, plane, line, k);
    }
}

template <Fit FIT, int COUNT, int TOTAL, class Locate, class Visit>
KS_INLINE void visit_batches(
    const Geometry& geometry, const Arguments& arguments, const Plane& plane, Locate start, Visit visit
) {
#pragma unroll 1
    for (int u = 0; u < TOTAL; u += COUNT) visit_batch<FIT, COUNT>(geometry, arguments, plane, u, start, visit);
}

// Visits TOTAL chunks, by 16-byte accesses if the operands are aligned and no pack crosses the edge of the plane.
// Neither part of `start` may fall. The way is chosen once, so that each has a loop and all the registers to itself.
template <int TOTAL = CHUNKS, class Locate, class Visit>
KS_INLINE void visit_chunks(
    const Geometry& geometry, const Arguments& arguments, const Plane& plane, Locate start, Visit visit
) {
    const Start first = start(0), last = start(TOTAL - 1);
    if constexpr (COLUMNS || REACH > 0) {
        // In long rows a thread's chunks share a line. In short ones each warp would meet an end, and take both paths.
        if (geometry.loads_aligned && (COLUMNS || geometry.length > THREADS * RUN / 2) && first.k >= REACH &&
            last.k + ALONG + REACH <= geometry.length && last.line + ACROSS <= geometry.lines) {
            return visit_batches<INTERIOR, CHUNKS, TOTAL>(geometry, arguments, plane, start, visit);
        }
    }
    const Index extent = COLUMNS ? geometry.lines : geometry.length;
    const bool inside = (COLUMNS ? last.line : last.k) + PACK <= extent;
    // Near an end a window needs all its neighbours, and a ragged chunk an address for each element. Both take
    // registers, and fewer chunks in flight cost less than spilling.
    constexpr bool IS_LARGE = REACH > 0 && sizeof(Chunk) * CHUNKS > 256;
    constexpr int HALF = (CHUNKS + 1) / 2;
    if (geometry.loads_aligned && (inside || extent % PACK == 0)) {
        visit_batches<WHOLE, IS_LARGE ? HALF : CHUNKS, TOTAL>(geometry, arguments, plane, start, visit);
    } else {
        visit_batches<RAGGED, HALF, TOTAL>(geometry, arguments, plane, start, visit);
    }
}

// A thread's place when `1 << lane_shift` threads lie across a strip, and the rest, called runs, along it.
struct Seat {
    int lane, run, runs;
    int next_run;  // the distance in threads to the same lane of the next run

    KS_INLINE Seat(int lane_shift) : runs(THREADS >> lane_shift) {
        const int thread = threadIdx.x;
        lane = COLUMNS ? thread & ((1 << lane_shift) - 1) : (thread << lane_shift) / THREADS;
        run = COLUMNS ? thread >> lane_shift : thread & (runs - 1);
        next_run = COLUMNS ? 1 << lane_shift : 1;
    }
};

__device__ constexpr int log2_of(int power) { return power > 1 ? 1 + log2_of(power / 2) : 0; }

}  // namespace ks
