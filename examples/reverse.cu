// Reverses each block's part of an array. Its barrier is missing, for `kernsmith run --check` to find.
__global__ void reverse(float* x) {
    __shared__ float tile[64];
    const int t = threadIdx.x, i = blockIdx.x * 64 + t;
    tile[t] = x[i];
    x[i] = tile[63 - t];
}
