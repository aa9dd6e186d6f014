// The mock's arguments and rounding mode.
#pragma once
#include <cstdint>
#include <cstdio>

namespace AscendCReplay {
inline uint64_t arguments[16];
inline void AddArg(int index, uint64_t value) { arguments[index] = value; }
inline uint64_t GetArg(int index) { return arguments[index]; }
inline void SetCtrlFloatEnable() { std::puts("float enabled"); }
inline void SetCtrlFloatDisable() { std::puts("float disabled"); }
}
