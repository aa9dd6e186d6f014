// A mock of the replay library, written from its description in docs/reference/ascend.md: the state.
#pragma once
#include <cstdint>

#define __global__
#define __aicore__
#define __gm__
#define ARG_STEP 0x1000

namespace AscendCReplay {
inline int g_coreType = -1, g_taskRation = -1, g_tilingKey = -1;
inline int64_t block_num = -1, block_idx = -1, g_ubBase = -1;
}
