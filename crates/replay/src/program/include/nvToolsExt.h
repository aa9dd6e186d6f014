// NVTX's marks and ranges, which do nothing unless a profiler is attached.
#pragma once

inline void nvtxMarkA(const char*) {}
inline int nvtxRangePushA(const char*) { return -2; }
inline int nvtxRangePop() { return -2; }
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
