// What CUDA source sees without including anything. It comes before the user's first line.
//
// Two rules hold in every header here:
// - No header of the C++ library is included: a few of them would multiply the compile time by eight.
// - Helpers with ordinary names (min, rsqrtf, atomicAdd) are templates. A function of the same name and type from
//   the user or the C library then wins the overload instead of clashing with ours.
#pragma once

#include "language.h"
#include "vector_types.h"
#include "thread.h"
#include "barriers.h"
#include "warp.h"
#include "memory.h"
#include "spaces.h"
#include "atomics.h"
#include "integers.h"
#include "libm.h"
#include "special_functions.h"
#include "floats.h"
#include "shortcuts.h"
#include "ptx_statements.h"
#include "entry.h"
