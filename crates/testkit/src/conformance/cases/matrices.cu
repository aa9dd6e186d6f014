// Dense and sparse matrix kernels, most of them tiled through shared memory.
#define TILE 16

__global__ void matmul_tiled(const float* A, const float* B, float* C, int M, int N, int K) {
    __shared__ float As[TILE][TILE];
    __shared__ float Bs[TILE][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    float sum = 0.0f;
    for (int k0 = 0; k0 < K; k0 += TILE) {
        As[ty][tx] = row < M && k0 + tx < K ? A[row * K + k0 + tx] : 0.0f;
        Bs[ty][tx] = col < N && k0 + ty < K ? B[(k0 + ty) * N + col] : 0.0f;
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TILE; ++k) sum += As[ty][k] * Bs[k][tx];
        __syncthreads();
    }
    if (row < M && col < N) C[row * N + col] = sum;
}

// Each thread keeps a PATCH x PATCH piece of the result in registers. The sizes are multiples of the tile's.
template <int SIDE, int DEPTH, int PATCH>
__global__ void __launch_bounds__((SIDE / PATCH) * (SIDE / PATCH))
matmul_registers(const float* __restrict__ A, const float* __restrict__ B, float* __restrict__ C, int N, int K) {
    __shared__ __align__(16) float As[SIDE * DEPTH], Bs[DEPTH * SIDE];
    const int row = threadIdx.x / (SIDE / PATCH) * PATCH, col = threadIdx.x % (SIDE / PATCH) * PATCH;
    A += blockIdx.y * SIDE * K;
    B += blockIdx.x * SIDE;
    float sums[PATCH][PATCH] = {};
    for (int k0 = 0; k0 < K; k0 += DEPTH) {
        for (int i = threadIdx.x * 4; i < SIDE * DEPTH; i += blockDim.x * 4) {
            *(float4*)&As[i] = *(const float4*)&A[i / DEPTH * K + k0 + i % DEPTH];
            *(float4*)&Bs[i] = *(const float4*)&B[(k0 + i / SIDE) * N + i % SIDE];
        }
        __syncthreads();
#pragma unroll 4
        for (int k = 0; k < DEPTH; ++k)
            for (int i = 0; i < PATCH; ++i)
                for (int j = 0; j < PATCH; ++j)
                    sums[i][j] = fmaf(As[(row + i) * DEPTH + k], Bs[k * SIDE + col + j], sums[i][j]);
        __syncthreads();
    }
    for (int i = 0; i < PATCH; ++i)
        for (int j = 0; j < PATCH; ++j) C[(blockIdx.y * SIDE + row + i) * N + blockIdx.x * SIDE + col + j] = sums[i][j];
}

__global__ void transpose(const int* in, int* out, int rows, int cols) {
    __shared__ int tile[32][33];
    for (int j = threadIdx.y; j < 32; j += blockDim.y) {
        const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + j;
        if (x < cols && y < rows) tile[j][threadIdx.x] = in[y * cols + x];
    }
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y) {
        const int x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + j;
        if (x < rows && y < cols) out[y * rows + x] = tile[threadIdx.x][j];
    }
}

// One warp for each row. Warps past the last row leave at once.
__global__ void csr_product(const int* starts, const int* columns, const float* values, const float* x, float* y,
                            int rows) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    if (row >= rows) return;
    float sum = 0;
    for (int at = starts[row] + lane; at < starts[row + 1]; at += warpSize) sum += values[at] * __ldg(&x[columns[at]]);
    for (int offset = warpSize / 2; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
    if (lane == 0) y[row] = sum;
}

// All shortest paths. The threads talk through global memory, behind a restrict pointer.
__global__ void floyd_warshall(int* __restrict__ distance, int n) {
    const int i = threadIdx.y, j = threadIdx.x;
    for (int k = 0; k < n; ++k) {
        const int through = distance[i * n + k] + distance[k * n + j];
        __syncthreads();
        distance[i * n + j] = min(distance[i * n + j], through);
        __syncthreads();
    }
}
