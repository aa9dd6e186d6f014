// The CPU's kernels. A block is one thread, which runs plain loops over its tile, with chunks of one element.
#pragma once

#if defined(__clang__)
#define KS_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define KS_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace ks {

// A tile with its bounds. It copies the arguments, so that no store can seem to change them.
struct Loops {
    const Geometry geometry;
    const Arguments arguments;
    const Tile tile;
    const Plane plane;
    const Index first, end;
    const int width;

    KS_INLINE Loops(const Geometry& geometry, const Arguments& arguments)
        : geometry(geometry), arguments(arguments), tile(geometry, blockIdx.x), plane(geometry, tile.plane),
          first(tile.segment * geometry.span), end(least(first + geometry.span, geometry.kept)),
          width(least(geometry.lines - tile.first_line, Index(1) << geometry.line_shift)) {}

    KS_INLINE Chunk load(int c, Index k) const {
        Chunk chunk;
        chunk.load<WHOLE>(geometry, arguments, plane, tile.first_line + c, k);
        return chunk;
    }

    KS_INLINE Term map(Chunk& chunk, int c, Index k) const {
        return chunk.map(geometry, arguments, plane, tile.first_line + c, k, 0, 0);
    }
};

}  // namespace ks
