// Keeps the readings above a limit, and tests itself. It has a race, for `kernsmith exec --check` to find.
#include <stdio.h>
#include <stdlib.h>

// Each block counts what it keeps, and then reserves room for all of it with one atomic on global memory.
__global__ void keep_above(const int* readings, int n, int limit, int* kept, int* total) {
    __shared__ int count, start;
    if (threadIdx.x == 0) count = 0;

    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool keep = i < n && readings[i] > limit;
    const int place = keep ? atomicAdd(&count, 1) : 0;
    __syncthreads();

    if (threadIdx.x == 0) start = atomicAdd(total, count);
    __syncthreads();
    if (keep) kept[start + place] = readings[i];
}

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
    exit(2);
}

int main() {
    constexpr int N = 10000, LIMIT = 900, BLOCK = 256;
    static int readings[N], kept[N];
    for (int i = 0; i < N; ++i) readings[i] = i * 7919 % 1000;

    int *device_readings, *device_kept, *device_total, total;
    check(cudaMalloc(&device_readings, sizeof readings));
    check(cudaMalloc(&device_kept, sizeof kept));
    check(cudaMalloc(&device_total, sizeof total));
    check(cudaMemcpy(device_readings, readings, sizeof readings, cudaMemcpyHostToDevice));
    check(cudaMemset(device_total, 0, sizeof total));
    keep_above<<<(N + BLOCK - 1) / BLOCK, BLOCK>>>(device_readings, N, LIMIT, device_kept, device_total);
    check(cudaGetLastError());
    check(cudaMemcpy(&total, device_total, sizeof total, cudaMemcpyDeviceToHost));
    check(cudaMemcpy(kept, device_kept, total * sizeof(int), cudaMemcpyDeviceToHost));
    check(cudaFree(device_readings));
    check(cudaFree(device_kept));
    check(cudaFree(device_total));

    // The order is not fixed, so compare how often each value occurs.
    int missing[1000] = {};
    for (int reading : readings) missing[reading] += reading > LIMIT;
    for (int i = 0; i < total; ++i) --missing[kept[i]];
    bool passed = true;
    for (int count : missing) passed &= count == 0;
    printf("kept %d of %d readings: %s\n", total, N, passed ? "PASSED" : "FAILED");
    return passed ? 0 : 1;
}
