// Every way of declaring kernels and shared memory that the rewrite must get right.
extern __shared__ int outside[];
extern __shared__ int outside[];

template <class T>
__global__ void reverse(int* out) {
    extern __shared__ T values[];
    values[threadIdx.x] = T(threadIdx.x + 0.5);
    __syncthreads();
    out[threadIdx.x] = 2 * values[blockDim.x - 1 - threadIdx.x];
}
template __global__ void reverse<int>(int*);

__global__ void aliases(int* out) {
    extern __shared__ volatile int first[], second[];
    __shared__ extern alignas(16) int pairs[][2];
    __device__ __shared__ alignas(64) char aligned[3];
    first[3] = 9;
    out[0] = second[3], out[1] = pairs[1][1], out[2] = outside[3], out[3] = (size_t)aligned % 64;
}

__global__ void declared_first(int* out);
void __global__ declared_first(int* out) { *out = 1; }
namespace outer { namespace { static __global__ void hidden(int* out) { *out = 2; } } }
extern "C" { __global__ __launch_bounds__(32, 2) void in_c_block(int* __restrict out) { *out = 3; } }
__global__ void no_parameters() {}

__global__ void overloaded(int* out) { *out = 4; }
__global__ void overloaded(float* out) { *out = 5; }

#if __CUDA_ARCH__ < 300
__global__ void compiled_out(int*) {}
#endif

// Kernels named like built-in functions, and like a helper of their own.
__global__ void norm(int* __restrict__ out) { *out = 6; }
namespace outer {
typedef int Count;
inline __forceinline__ __device__ int max(int a) { return a + 1; }
__global__ void max(Count* out) { *out = max(6); }
}  // namespace outer
namespace first { __global__ void twin(int* out) { *out = 8; } }
namespace second { __global__ void twin(int* out) { *out = 9; } }
