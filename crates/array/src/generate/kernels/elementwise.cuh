// The elementwise kernel of the GPU. A block handles one tile and ends.
#pragma once

#include "kernsmith/chunks.cuh"

namespace ks {

KS_INLINE void elementwise(const Geometry& geometry, const Arguments& arguments) {
    const Tile tile(geometry, blockIdx.x);
    const Seat seat(geometry.line_shift);
    const auto start = [&](int u) {
        return Start{tile.first_line + seat.lane, (tile.segment * geometry.span + u * seat.runs + seat.run) * ALONG};
    };
    visit_chunks(geometry, arguments, Plane(geometry, tile.plane), start, [](int, int, int, Term) {});
}

}  // namespace ks
