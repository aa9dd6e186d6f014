// Small kernels with every kind of parameter.
#include <cuda_fp16.h>
#include <stdint.h>

typedef float real;
enum Mode { Add, Multiply };
struct __align__(16) Affine { double scale; int shift, unused; };
struct Particle { float position, velocity; };

__global__ void axpy(const real* __restrict__ x, real* y, real a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void mxnet(const float* a, double* b, __half* c, uint8_t d, int e, int32_t f, int8_t g,
                                 char h, int64_t i, unsigned int j, const size_t k) {}

__global__ void nothing() {}

__global__ void affine(char tag, Affine map, Mode mode, double* value) {
    *value = (mode == Multiply ? *value * map.scale : *value + map.shift) + tag;
}

__global__ void drift(Particle* particles) { particles[threadIdx.x].position += particles[threadIdx.x].velocity; }

__global__ void sum4(const float4* x, float* total) { *total = x->x + x->y + x->z + x->w; }

__global__ void is_null(const void* pointer, bool* answer) { *answer = pointer == nullptr; }

__global__ void numbers(uint8_t a, long long b, float c, double* out) { out[0] = a, out[1] = b, out[2] = c; }

__global__ void strided_sum(const int* x, int stride, int n, int* total) {
    for (int i = 0; i < n; ++i) *total += x[i * stride];
}

// Takes long enough on a GPU for work that fails to wait for it to overtake it.
__global__ void slow_copy(const unsigned* from, unsigned* to, int rounds) {
    unsigned state = threadIdx.x;
    for (int i = 0; i < rounds; ++i) state = state * state * 1664525u + 1013904223u;
    to[threadIdx.x] = ((const volatile unsigned*)from)[state == 0x12345678u ? 0 : threadIdx.x];
}

__global__ void reverse_through_shared(int* values, int n) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) values[i] = staged[n - 1 - i];
}
