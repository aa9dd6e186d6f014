// A header with code for both sides.
#pragma once
#include <stdexcept>

#define CHECK(call) check(call, __FILE__)
// Only the compiler knows that it has this macro.
#ifdef assert
inline void check(cudaError_t status, const char* file) {
    if (status != cudaSuccess) throw std::runtime_error(file);
}
#endif

__device__ inline uint square(uint n) { return n * n; }
