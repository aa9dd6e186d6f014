// The kernels that main.rs times.

// The three usual types of index. Each asks a different proof of the vectoriser.
__global__ void saxpy_int(const float* x, float* y, float a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void saxpy_unsigned(const float* x, float* y, float a, int n) {
    unsigned i = threadIdx.x + blockDim.x * blockIdx.x;
    if (i >= n) return;
    y[i] = a * x[i] + y[i];
}

__global__ void saxpy_size_t(const float* x, float* y, float a, int n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void saxpy_strided(const float* x, float* y, float a, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) y[i] = a * x[i] + y[i];
}

// In both of these, every thread hands its value to its neighbour `rounds` times.
__global__ void barriers(int* out, int rounds) {
    __shared__ int ring[2][1024];
    int value = threadIdx.x;
    for (int round = 0; round < rounds; ++round) {
        ring[round & 1][threadIdx.x] = value;
        __syncthreads();
        value = ring[round & 1][threadIdx.x ^ 1] + 1;
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

__global__ void shuffles(int* out, int rounds) {
    int value = threadIdx.x;
    for (int round = 0; round < rounds; ++round) value = __shfl_xor_sync(0xffffffff, value, 1) + 1;
    out[blockIdx.x * blockDim.x + threadIdx.x] = value;
}
