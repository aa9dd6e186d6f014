// The elementwise kernel of the CPU.
#pragma once

#include "kernsmith/loops.cuh"

namespace ks {

KS_INLINE void elementwise(const Geometry& geometry, const Arguments& arguments) {
    const Loops loops(geometry, arguments);
    for (int c = 0; c < loops.width; c++) {
        KS_INDEPENDENT for (Index k = loops.first; k < loops.end; k++) {
            Chunk chunk = loops.load(c, k);
            loops.map(chunk, c, k);
            chunk.store<WHOLE>(loops.geometry, loops.arguments, loops.plane, loops.tile.first_line + c, k);
        }
    }
}

}  // namespace ks
