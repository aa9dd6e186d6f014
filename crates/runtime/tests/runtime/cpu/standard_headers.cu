// Our built-ins beside the C and C++ libraries, and beside a user's own versions of them.
#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>
#include <float.h>
#include <math.h>
#include <math_constants.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <algorithm>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <memory>
using namespace std;

typedef unsigned int uint;
inline __device__ float2 min(float2 a, float2 b) { return make_float2(fminf(a.x, b.x), fminf(a.y, b.y)); }
__device__ double atomicAdd(double* address, double) { return *address = 42; }
static_assert(cuda::std::is_same<decltype(sqrt(1.0f)), float>::value, "");
static_assert(is_trivially_copyable<__half2>::value && alignof(float4) == 16 && sizeof(float3) == 12, "");

__global__ void mixed(int* out) {
    double sum = 0;
    atomicAdd(&sum, 1.0);
    out[0] = sum;
    out[1] = min(3, 4) + max(1u, 2) + std::min(5, 6) + min(make_float2(1, 8), make_float2(2, 7)).y;
    out[2] = __expf(0) + abs(-2.5f) * 2 + rsqrtf(0.25f) + pow(2.0f, 3);
    out[3] = isinf(CUDART_INF_F) + (cuda::std::numeric_limits<float>::max() == FLT_MAX);
}
