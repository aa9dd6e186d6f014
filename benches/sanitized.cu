// Launches the kernels of the check's suite that its arguments name, as suite.cuh says, for compute-sanitizer to watch.
// It prints each name first, and ends at the first launch that leaves the GPU unusable or takes too long.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clean.cu"
#include "faulty.cu"
#include "volatile.cu"

#define KERNEL(name) {#name, (const void*)name},
static const struct {
    const char* name;
    const void* function;
} kernels[] = {
#include "kernels.inc"
};

int main(int count, char** names) {
    float ramp[256], *halves, *apart[2];
    int n = 256, *work;
    for (int i = 0; i < n; ++i) ramp[i] = i;
    cudaMalloc(&halves, 2 * sizeof ramp), cudaMalloc(apart, sizeof ramp), cudaMalloc(apart + 1, sizeof ramp);
    if (cudaMalloc(&work, sizeof ramp) != cudaSuccess) return 2;
    for (char** name = names + 1; name < names + count; ++name) {
        printf("launching %s\n", *name), fflush(stdout);
        alarm(10);
        const bool is_sliced = strncmp(*name, "slice_", 6) == 0;
        float *in = is_sliced ? halves : apart[0], *out = is_sliced ? halves + n : apart[1];
        cudaMemcpy(in, ramp, sizeof ramp, cudaMemcpyHostToDevice);
        cudaMemset(out, 0, sizeof ramp), cudaMemset(work, 0, sizeof ramp);
        void* arguments[] = {&in, &out, &work, &n};
        for (const auto& kernel : kernels) {
            if (strcmp(kernel.name, *name) != 0) continue;
            if (strncmp(*name, "grid_", 5) == 0) cudaLaunchCooperativeKernel(kernel.function, 4, 64, arguments, 256);
            else cudaLaunchKernel(kernel.function, 4, 64, arguments, 256, nullptr);
        }
        // compute-sanitizer can end a faulty kernel alone, and then the error does not last.
        cudaDeviceSynchronize();
        if (cudaDeviceSynchronize() != cudaSuccess) return 1;
    }
}
