// Kernels and globals that a scan of the tokens misses or wrongly finds.
#define DEFINE_FILL(name, type) __global__ void name(type* out) { *out = 1; }
DEFINE_FILL(fill_short, short)

#if 0
__global__ void absent(int* out) {}
__device__ int absent_too;
#endif

namespace outer { inline namespace v1 { __device__ float table[2][3]; } namespace {
__global__ void hidden(unsigned* out) { *out = table[1][2]; }
} }

static __global__ void __launch_bounds__(64) bounded(const volatile int (*rows)[4], float** pointers) {}
extern "C" __global__ void f(int) {}
