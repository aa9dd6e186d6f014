// Macros with the names that headers like to use, some from the options, and all before the includes.
#define min(a, b) ((a) < (b) ? (a) : (b))
#define size 4
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <cuda_bf16.h>

enum Mode { PLAIN, DOUBLED };

__global__ void scaled(int* out) {
    const Mode mode = DOUBLED;
    const T value = __half(min(size, C)) + __half(mode);
    out[0] = mode == DOUBLED ? value * DOUBLED * 2 : 0;
    out[1] = cooperative_groups::tiled_partition<1>(cooperative_groups::this_thread_block()).shfl(A, 0);
}
