// Prints the error of each bad call. The argument names a fault for the last kernel to make.
#include <assert.h>
#include <stdio.h>
#include <string.h>

__global__ void nothing() {}
__global__ void __launch_bounds__(128) bounded() {}
__global__ void with_tile(float* out) {
    __shared__ float tile[8192];
    tile[threadIdx.x] = 1;
    __syncthreads();
    *out = tile[0];
}
__global__ void fail(char how, int* nowhere) {
    assert(how != 'a');
    if (how == 't') __trap();
    *nowhere = 1;
}
__constant__ int table[4];
void on_host() {}

#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
#define CALL(...) SHOW(__VA_ARGS__), cudaGetLastError()
#define LAUNCH(...) __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))

void launches(float* out) {
    LAUNCH(nothing<<<1, 1024>>>());
    LAUNCH(nothing<<<1, 1025>>>());
    LAUNCH(nothing<<<0, 1>>>());
    LAUNCH(nothing<<<1, 0>>>());
    LAUNCH(nothing<<<1, dim3(32, 33)>>>());
    LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
    LAUNCH(nothing<<<1u << 31, 1>>>());
    LAUNCH(bounded<<<1, 128>>>());
    LAUNCH(bounded<<<1, 129>>>());
    LAUNCH(nothing<<<1, 1, 49152>>>());
    LAUNCH(nothing<<<1, 1, 49153>>>());
    LAUNCH(with_tile<<<1, 1, 16384>>>(out));
    LAUNCH(with_tile<<<1, 1, 16385>>>(out));
    CALL(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    CALL(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536));
    LAUNCH(nothing<<<1, 1, 65536>>>());
    LAUNCH(nothing<<<1, 1, 65537>>>());
    CALL(cudaLaunchKernel((void*)nothing, 1, 1025, nullptr, 0, 0));
    CALL(cudaLaunchKernel((void*)on_host, 1, 1, nullptr, 0, 0));
    CALL(cudaLaunchCooperativeKernel((void*)nothing, 100000, 1024, nullptr, 0, 0));
    nothing<<<0, 1>>>();
    nothing<<<1, 1>>>();
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
}

void memory(float* out) {
    static float host[64];
    void* other;
    CALL(cudaMalloc(&other, 1ull << 50));
    CALL(cudaMalloc(&other, 0));
    CALL(cudaMalloc((void**)nullptr, 4));
    CALL(cudaFree(nullptr));
    CALL(cudaFree(host));
    CALL(cudaFree(out + 1));
    CALL(cudaFreeHost(out));
    CALL(cudaMemcpy(out, host, 65, cudaMemcpyHostToDevice));
    CALL(cudaMemcpy(host, out + 1, 64, cudaMemcpyDeviceToHost));
    CALL(cudaMemcpy(host, out, 64, cudaMemcpyHostToDevice));
    CALL(cudaMemcpy(out, host, 64, cudaMemcpyDeviceToHost));
    CALL(cudaMemcpy(out, host, 64, cudaMemcpyDeviceToDevice));
    CALL(cudaMemcpy(out, out + 8, 4, cudaMemcpyHostToDevice));
    CALL(cudaMemcpy(out, nullptr, 4, cudaMemcpyHostToDevice));
    CALL(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    CALL(cudaMemcpy(out, host, 4, cudaMemcpyKind(7)));
    CALL(cudaMemcpy2D(out, 4, host, 8, 8, 2, cudaMemcpyHostToDevice));
    CALL(cudaMemset(out, 0, 65));
    CALL(cudaMemset(host, 0, 4));
    CALL(cudaMemcpyToSymbol(table, host, 20));
    CALL(cudaMemcpyToSymbol(table, host, 8, 12));
    CALL(cudaMemcpyToSymbol(host, host, 4));
    CALL(cudaMemcpyToSymbol("table", host, 4));
    CALL(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
    CALL(cudaHostGetDevicePointer(&other, host, 0));
    CALL(cudaHostUnregister(host));
    CALL(cudaHostRegister(host, sizeof host, 0));
    CALL(cudaHostRegister(host, sizeof host, 0));
    CALL(cudaMalloc(&other, 4));
    CALL(cudaFree(other));
    CALL(cudaFree(other));
}

void handles() {
    cudaEvent_t first, second, untimed;
    float time;
    cudaEventCreate(&first), cudaEventCreate(&second), cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    CALL(cudaEventElapsedTime(&time, first, second));
    cudaEventRecord(first), cudaEventRecord(untimed), cudaDeviceSynchronize();
    CALL(cudaEventElapsedTime(&time, first, untimed));
    CALL(cudaEventRecord(nullptr));
    CALL(cudaSetDevice(64));
    CALL(cudaStreamDestroy(0));
}

int main(int count, char** arguments) {
    float* out;
    cudaMalloc(&out, 64);
    launches(out), memory(out), handles();
    fail<<<1, 1>>>(count > 1 ? arguments[1][0] : 'w', nullptr);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    CALL(cudaMalloc(&out, 4));
    LAUNCH(nothing<<<1, 1>>>());
    return 3;
}
