// out = silu(gate) * up, in one pass over memory.
__global__ void swiglu(const float* gate, const float* up, float* out, size_t n) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) out[i] = gate[i] / (1.0f + expf(-gate[i])) * up[i];
}
