// Stand-ins for the library's structs, right only in size.
#pragma once
#include <stdint.h>

struct TCubeTiling { int32_t words[50]; };
struct UnPadTiling { uint32_t words[8]; };
