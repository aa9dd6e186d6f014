#include <cooperative_groups.h>

// Each block reads what the other wrote.
__global__ void swap(float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = i + 1;
    cooperative_groups::this_grid().sync();
    y[8 + i] = y[7 - i];
}
