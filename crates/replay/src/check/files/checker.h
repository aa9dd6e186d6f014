// The checker: defines grid.h as scheduler.h does, while it watches every access. Its findings go to the file that
// KERNSMITH_CHECK_EVENTS names. The kernels must be compiled as the runtime's `watch` module does.
#pragma once

#define KERNSMITH_CHECKER
// Room for a thread's arrays and marks. See locals.h.
#define KERNSMITH_ABOVE_STACK ((4 << 20) - (640 << 10) + (8 << 10))
#include "hooks.h"

namespace kernsmith_replay {

// None of these may be called while a launch runs.
void* allocate_region(Size bytes, const char* name) { return check::allocate(bytes, 0, name); }

void free_region(void* start) {
    const check::Region old = check::remove_allocation(Size(start));
    if (old.start) munmap(static_cast<char*>(start) - old.margin, old.bytes + 2 * old.margin);
}

void add_region(const void* start, Size bytes, const char* name) {
    const check::Region* const known = check::region_near(Size(start));
    if (!known || !known->has(Size(start), 1)) check::add_allocation(Size(start), bytes, 256, name);
}

void remove_region(const void* start) { check::remove_allocation(Size(start)); }

}  // namespace kernsmith_replay
