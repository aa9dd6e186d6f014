// Layers of neural networks, in float, half and bfloat16.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math.h>

template <class Combine>
__device__ float block_all_reduce(float value, float identity, Combine combine) {
    __shared__ float of_warp[32];
    for (int flip = 16; flip > 0; flip /= 2) value = combine(value, __shfl_xor_sync(0xffffffff, value, flip));
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    for (int warp = 0; warp < blockDim.x / 32; ++warp) identity = combine(identity, of_warp[warp]);
    return identity;
}

__device__ float block_sum(float value) {
    return block_all_reduce(value, 0.0f, [](float a, float b) { return a + b; });
}

__global__ void softmax(const float* in, float* out, int cols) {
    in += blockIdx.x * cols;
    out += blockIdx.x * cols;
    float peak = -INFINITY, sum = 0;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) peak = fmaxf(peak, in[col]);
    peak = block_all_reduce(peak, -INFINITY, [](float a, float b) { return max(a, b); });
    for (int col = threadIdx.x; col < cols; col += blockDim.x) sum += __expf(in[col] - peak);
    sum = block_sum(sum);
    for (int col = threadIdx.x; col < cols; col += blockDim.x) out[col] = __fdividef(__expf(in[col] - peak), sum);
}

template <typename T>
__global__ void layer_norm(const T* in, const T* gain, T* out, int cols, float epsilon) {
    const T* row = in + blockIdx.x * cols;
    float sum = 0, squares = 0;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) sum += (float)row[col];
    const float mean = block_sum(sum) / cols;
    for (int col = threadIdx.x; col < cols; col += blockDim.x) squares += powf(float(row[col]) - mean, 2);
    const float scale = rsqrtf(block_sum(squares) / cols + epsilon);
    for (int col = threadIdx.x; col < cols; col += blockDim.x) {
        out[blockIdx.x * cols + col] = static_cast<T>((float(row[col]) - mean) * scale * float(gain[col]));
    }
}

__global__ void gelu(const __nv_bfloat16* in, __nv_bfloat16* out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    const float x = __bfloat162float(in[i]);
    out[i] = __float2bfloat16(0.5f * x * (1.0f + tanhf(sqrtf(2.0f / M_PI) * (x + 0.044715f * x * x * x))));
}

__global__ void half2_bias_relu(const half* x, const half* bias, half* y, half scale, int pairs) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= pairs) return;
    const half2 sum = __hfma2(__half2half2(scale), ((const half2*)x)[i], ((const half2*)bias)[i]);
    ((half2*)y)[i] = __lowhigh2highlow(__hmax2(sum, __float2half2_rn(0.0f))) * __floats2half2_rn(2.0f, -1.0f);
}

// The values are small whole numbers, so the sums are exact in any order.
__global__ void half_sums(const __half* in, __half* total, __nv_bfloat16* count) {
    __shared__ __half staged[64];
    staged[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
    __syncthreads();
    __half sum = staged[63 - threadIdx.x];
    if (sum > __float2half(2.0f)) atomicAdd(count, __float2bfloat16(1.0f));
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

__global__ void narrow_and_widen(const float* in, __half* halves, __nv_bfloat16* bfloats, float* widened) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    halves[4 * i] = __float2half_rn(in[i]);
    halves[4 * i + 1] = __float2half_rz(in[i]);
    halves[4 * i + 2] = __float2half_rd(in[i]);
    halves[4 * i + 3] = __double2half(in[i]);
    bfloats[2 * i] = in[i];
    bfloats[2 * i + 1] = __float2bfloat16_rz(in[i]);
    widened[i] = __half2float(__ushort_as_half(i * 16 + i % 16));
}
