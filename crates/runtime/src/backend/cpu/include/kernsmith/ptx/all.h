// All that the formulas of ptx/table.rs call.
#pragma once

#define KERNSMITH_HAS_PTX

#include "types.h"
#include "integers.h"
#include "floats.h"
#include "memory.h"
#include "meetings.h"
#include "matrices.h"
