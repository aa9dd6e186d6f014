// C++ as kernels use it: structs, operators, namespaces, macros, recursion and globals.
#include <assert.h>

namespace physics {

struct __align__(16) Body {
    float3 position;
    float mass;
};

__host__ __device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__host__ __device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

extern __shared__ Body tile[];

__global__ void potentials(const float* packed, float* out, int n) {
    const Body* bodies = reinterpret_cast<const Body*>(packed);
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(n % blockDim.x == 0 && "whole tiles only");
    float sum = 0;
    for (int first = 0; first < n; first += blockDim.x) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < blockDim.x; ++j) {
            const float3 apart = tile[j].position - bodies[i].position;
            sum += tile[j].mass * rsqrtf(dot(apart, apart) + 0.25f);
        }
        __syncthreads();
    }
    out[i] = sum;
}

}  // namespace physics

struct Line {
    double slope;
    int offset;
    int count;
    __device__ double at(int x) const { return slope * x + offset; }
};

__global__ void struct_by_value(Line line, double* out) {
    line.offset += threadIdx.x;  // each thread has its own copy
    if (threadIdx.x < line.count) out[threadIdx.x] = line.at(threadIdx.x);
}

#define BINARY_KERNEL(name, op)                                              \
    extern "C" __global__ void name##_ints(const int* a, const int* b, int* out) { \
        out[threadIdx.x] = a[threadIdx.x] op b[threadIdx.x];                 \
    }
BINARY_KERNEL(add, +)
BINARY_KERNEL(xor, ^)

__device__ __noinline__ unsigned gcd(unsigned a, unsigned b) { return b == 0 ? a : gcd(b, a % b); }

__device__ unsigned modulus;
__device__ const unsigned char primes[] = {2, 3, 5, 7, 11, 13, 17, 19};

// A local array, indexed at run time, must survive a barrier.
__global__ void locals_and_globals(const unsigned* in, unsigned* out) {
    unsigned divisors[300];
    for (int i = 0; i < 300; ++i) divisors[i] = gcd(in[threadIdx.x] + i, modulus) * primes[i % 8];
    __syncthreads();
    out[threadIdx.x] = divisors[in[threadIdx.x] % 300];
}

// Several arrays carved from more dynamic shared memory than the default limit of 48 KB.
__global__ void carved_shared(const int* in, long long* out, int n) {
    extern __shared__ long long arena[];
    long long* squares = arena;
    short* lows = (short*)&squares[n];
    for (int i = threadIdx.x; i < n; i += blockDim.x) squares[i] = 1ll * in[i] * in[i], lows[i] = (short)in[i];
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = squares[n - 1 - i] + lows[(i + 1) % n];
}
