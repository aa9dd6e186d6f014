// Where a block works, and how a thread fetches its piece of one operand.
//
// Every job is a batch of planes. A plane has `lines` lines of `length` elements; reductions and scans run along the
// lines. Memory is consecutive along a line, or across the lines if COLUMNS is set.
#pragma once

namespace ks {

struct Strides {
    Index along, across, batch[BATCH_AXES];
};

// Written by `Plan::words`.
struct Geometry {
    Index length, lines;
    Index kept;        // how many results of each line a scan stores
    Index elements;    // the user's `n`
    Index line_shift;  // a block takes 1 << line_shift lines: a strip
    Index strips, segments;
    Index span;        // the length of a segment, in chunks
    Index partials;    // how many partial results make one result, or 0 if a block finishes its lines
    Index results;
    Index loads_aligned, stores_aligned;
    Index batch_axes, batch_extents[BATCH_AXES];
    Strides strides[STRIDED];
};

template <class Number> KS_INLINE Number least(Number a, Number b) { return a < b ? a : b; }

// The offset of a plane in each operand.
struct Plane {
    Index origins[STRIDED];

    KS_INLINE Plane(const Geometry& geometry, unsigned number) {
        KS_UNROLL for (int operand = 0; operand < STRIDED; operand++) origins[operand] = 0;
        KS_UNROLL for (int axis = 0; axis < BATCH_AXES; axis++) {
            if (axis >= geometry.batch_axes) break;
            const unsigned extent = geometry.batch_extents[axis], index = number % extent;
            number /= extent;
            KS_UNROLL for (int operand = 0; operand < STRIDED; operand++) {
                origins[operand] += index * geometry.strides[operand].batch[axis];
            }
        }
    }
};

// One segment of one strip. Blocks that run together take the same segment, so a line that all strips share
// stays in the cache.
struct Tile {
    unsigned plane, strip, segment;
    Index first_line;

    KS_INLINE Tile(const Geometry& geometry, unsigned block) {
        const unsigned strips = geometry.strips, segments = geometry.segments;
        strip = block % strips;
        segment = block / strips % segments;
        plane = block / strips / segments;
        first_line = Index(strip) << geometry.line_shift;
    }
};

// The stride of an operand in the direction of consecutive memory.
enum Step { BROADCAST, UNIT, ANY };

template <Step STEP> KS_INLINE Index offset_of(const Strides& strides, Index line, Index k) {
    const Index step = STEP == ANY ? (COLUMNS ? strides.across : strides.along) : Index(STEP);
    return COLUMNS ? k * strides.along + line * step : line * strides.across + k * step;
}

template <class Stored, int COUNT> struct alignas(sizeof(Stored) * COUNT < 16 ? sizeof(Stored) * COUNT : 16) Pack {
    Stored at[COUNT];
};

// Left to itself, the compiler splits some of these into one store for each element.
template <class Stored, int COUNT> KS_INLINE void store_pack(Stored* target, const Pack<Stored, COUNT>& pack) {
#ifndef __KERNSMITH_CPU__
    if constexpr (sizeof(pack) % 16 == 0) {
        uint4 words[sizeof(pack) / 16];
        memcpy(words, &pack, sizeof(pack));
        KS_UNROLL for (int w = 0; w < sizeof(pack) / 16; w++) {
            asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};"
                         :
                         : "l"(__cvta_generic_to_global(target) + 16 * w), "r"(words[w].x), "r"(words[w].y),
                           "r"(words[w].z), "r"(words[w].w)
                         : "memory");
        }
    } else
#endif
        *reinterpret_cast<Pack<Stored, COUNT>*>(target) = pack;
}

// Keeps the loads above it from being put off until their use, so that they are all in flight together.
KS_INLINE void issue_loads() {
#ifndef __KERNSMITH_CPU__
    __syncwarp(__activemask());
#endif
}

// What is known of a chunk at compile time.
enum Fit {
    RAGGED,    // only that it starts inside the plane
    WHOLE,     // its packs are aligned and end inside too
    INTERIOR,  // so do all its rows, and all that its windows reach
};

// A chunk is what one thread fetches at once: ALONG elements of each of ACROSS lines. A patch is one operand's share
// of it, with the neighbours that a window needs. Past the ends of a line, a window repeats the last element.
template <class Stored, Step STEP, int BEFORE = 0, int AFTER = 0> struct Patch {
    Stored at[BEFORE + ALONG + AFTER][ACROSS] = {};
    int behind, ahead;  // elements of the line before and after the first, as far as the patch reaches

    template <Fit FIT>
    KS_INLINE void load(const Stored* plane, const Strides& strides, const Geometry& geometry, Index line, Index k) {
        constexpr bool PACKED = FIT >= WHOLE && STEP == UNIT && PACK > 1;
        const Stored* first = plane + offset_of<STEP>(strides, line, k);
        // The rows that are surely inside. Counting the others from there tells the compiler so.
        constexpr int SURE = FIT == WHOLE && !COLUMNS ? ALONG : 1;
        using Count = unsigned long long;
        behind = FIT == INTERIOR ? BEFORE : least<Count>(k, BEFORE);
        ahead = FIT == INTERIOR ? ALONG + AFTER : SURE - 1 + int(least<Count>(geometry.length - k - SURE, ALONG + AFTER));
        const int beside = least<Index>(geometry.lines - 1 - line, ACROSS);
        if constexpr (PACKED && !COLUMNS) {
            const auto pack = *reinterpret_cast<const Pack<Stored, PACK>*>(first);
            KS_UNROLL for (int a = 0; a < PACK; a++) at[BEFORE + a][0] = pack.at[a];
        }
        KS_UNROLL for (int a = -BEFORE; a < ALONG + AFTER; a++) {
            if (a < -behind || (a >= SURE && a > ahead)) continue;
            if constexpr (PACKED && COLUMNS) {
                const auto pack = *reinterpret_cast<const Pack<Stored, PACK>*>(first + a * strides.along);
                KS_UNROLL for (int c = 0; c < PACK; c++) at[BEFORE + a][c] = pack.at[c];
            } else if (!(PACKED && a >= 0 && a < ALONG)) {
                KS_UNROLL for (int c = 0; c < ACROSS; c++) {
                    if (FIT >= WHOLE || c == 0 || c <= beside) at[BEFORE + a][c] = first[offset_of<STEP>(strides, c, a)];
                }
            }
        }
    }

    // Stores a chunk of one line.
    template <Fit FIT>
    KS_INLINE void store(Stored* plane, const Strides& strides, const Geometry& geometry, Index line, Index k) const {
        Stored* first = plane + offset_of<STEP>(strides, line, k);
        if constexpr (FIT >= WHOLE && STEP == UNIT && PACK > 1) {
            Pack<Stored, PACK> pack;
            KS_UNROLL for (int a = 0; a < PACK; a++) pack.at[a] = at[a][0];
            store_pack(first, pack);
        } else {
            KS_UNROLL for (int a = 0; a < ALONG; a++) {
                if (FIT >= WHOLE || k + a < geometry.length) first[offset_of<STEP>(strides, 0, a)] = at[a][0];
            }
        }
    }

    template <class Value> KS_INLINE Window<Value, BEFORE, AFTER> window(int a, int c) const {
        Window<Value, BEFORE, AFTER> window;
        window.behind = a >= BEFORE ? BEFORE : least(behind + a, BEFORE);
        window.ahead = least(ahead - a, AFTER);
        // The ends are repeated here and not when loading, which keeps the offsets of the loads constant.
        Stored padded[BEFORE + ALONG + AFTER];
        KS_UNROLL for (int row = 0; row < BEFORE + ALONG + AFTER; row++) padded[row] = at[row][c];
        KS_UNROLL for (int step = 1; step <= BEFORE; step++) {
            if (step > behind) padded[BEFORE - step] = padded[BEFORE - step + 1];
        }
        KS_UNROLL for (int step = 1; step < ALONG + AFTER; step++) {
            if (step > ahead) padded[BEFORE + step] = padded[BEFORE + step - 1];
        }
        KS_UNROLL for (int w = 0; w <= BEFORE + AFTER; w++) window.values[w] = padded[a + w];
        return window;
    }
};

}  // namespace ks
