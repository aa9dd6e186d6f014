// Kernels without barriers: the usual ways to turn a thread's indices into an element's.
#include <cuComplex.h>
#include <cuda_runtime.h>
#include <stdint.h>

extern "C" __global__ void saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

template <typename T>
__global__ void scale(T* values, T factor, size_t n) {
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (size_t)gridDim.x * blockDim.x) {
        values[i] *= factor;
    }
}

__global__ void relu_by_fours(const float* in, float* out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n / 4) {
        const float4 v = __ldg(reinterpret_cast<const float4*>(in) + i);
        reinterpret_cast<float4*>(out)[i] = make_float4(fmaxf(v.x, 0), fmaxf(v.y, 0), max(v.z, 0.f), max(v.w, 0.f));
    }
    const int tail = n / 4 * 4 + i;
    if (tail < n) __stcs(out + tail, fmaxf(__ldcs(in + tail), 0));
}

__global__ void coordinates(unsigned* out) {
    const dim3 size(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z);
    const uint3 at = make_uint3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                                blockIdx.z * blockDim.z + threadIdx.z);
    out[(at.z * size.y + at.y) * size.x + at.x] = at.z << 20 | at.y << 10 | at.x;
}

__global__ void to_grey(const uint8_t* rgba, uint8_t* grey, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    const uchar4 pixel = reinterpret_cast<const uchar4*>(rgba)[y * width + x];
    grey[y * width + x] = (77 * pixel.x + 150 * pixel.y + 29 * pixel.z) >> 8;
}

__global__ void complex_ratio(const cuFloatComplex* a, const cuFloatComplex* b, cuFloatComplex* out, int n) {
    const int i = threadIdx.x + blockDim.x * blockIdx.x;
    if (i < n) out[i] = cuCdivf(cuCmulf(a[i], cuConjf(b[i])), cuCaddf(b[i], make_cuFloatComplex(3, 0)));
}
