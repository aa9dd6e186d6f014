// Kernels named like built-in functions, like their own helpers, and like each other.
__global__ void plain(int* out) {}
__global__ void norm(const float* x, float* out) {}
__global__ void max(float* out) {}
namespace space { __global__ void norm(double* out) {} }

__device__ float gelu(float x) { return x; }
__global__ void gelu(float* x) { *x = gelu(*x); }
__device__ float relu(float x) { return x; }
extern "C" __global__ void relu(float* x) { *x = relu(*x); }
__device__ void step(float& x) { x += 1; }
__global__ void step(float* x, int n) { step(x[n]); }

__global__ void fill(int* out) {}
__global__ void fill(const float* x, int n) {}
