// A whole CUDA program: `kernsmith exec examples/dot.cu -- N` adds up the squares of 1 to N.
#include <cstdio>
#include <cstdlib>

__global__ void dot(const double* x, const double* y, int n, double* total) {
    __shared__ double sums[128];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    sums[threadIdx.x] = i < n ? x[i] * y[i] : 0;
    for (int half = 64; half > 0; half /= 2) {
#ifndef NO_BARRIER
        __syncthreads();
#endif
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, sums[0]);
}

int main(int count, char** arguments) {
    const int n = count > 1 ? atoi(arguments[1]) : 1000;
    double *x, *total;
    cudaMallocManaged(&x, n * sizeof(double));
    cudaMallocManaged(&total, sizeof(double));
    for (int i = 0; i < n; ++i) x[i] = i + 1;
    *total = 0;
    dot<<<(n + 127) / 128, 128>>>(x, x, n, total);
    cudaDeviceSynchronize();
    if (const cudaError_t error = cudaGetLastError()) {
        printf("%s\n", cudaGetErrorString(error));
        return 2;
    }
    printf("%.0f\n", *total);
}
