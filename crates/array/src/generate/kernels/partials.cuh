// Where partial results lie. Each line has one for each segment, and those of one result are consecutive.
#pragma once

#include "kernsmith/start.cuh"

namespace ks {

#ifdef KS_GROUPED
// A result takes a group of consecutive planes: all their lines if the axis across is reduced, or else one of each.
struct Group {
    Index results, planes;

    KS_INLINE Group(const Geometry& geometry)
        : results(geometry.strides[RESULT_SLOT].across == 0 ? 1 : geometry.lines),
          planes(geometry.partials / geometry.segments * results / geometry.lines) {}
};
#endif

// The place of line `line + c` among all the lines.
KS_INLINE Index line_number(const Geometry& geometry, unsigned plane, Index line, int c) {
#ifdef KS_GROUPED
    const Group group(geometry);
    if (group.results > 1) return (plane / group.planes * geometry.lines + line + c) * group.planes + plane % group.planes;
#endif
    return plane * geometry.lines + line + c;
}

// Stores result `number`, whose partial results add up to `total`.
KS_INLINE void store_joined(const Geometry& geometry, const Arguments& arguments, Index number, Sum total) {
#ifdef KS_GROUPED
    const Group group(geometry);
    const Plane plane(geometry, number / group.results * group.planes);
    store_result(geometry, arguments, plane, number % group.results, 0, with_start(geometry, total));
#else
    const Plane plane(geometry, number / geometry.lines);
    store_result(geometry, arguments, plane, number % geometry.lines, 0, with_start(geometry, total));
#endif
}

}  // namespace ks
