// A stencil and a tiled matrix product, written for any size as a library would write them.

struct Weights {
    float at[7][7];
};

// A square stencil of any radius up to 3, with clamped edges.
__global__ void stencil(const float* __restrict__ in, float* __restrict__ out, int width, int height, int radius,
                        Weights weights) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = -radius; dy <= radius; ++dy) {
        for (int dx = -radius; dx <= radius; ++dx) {
            const int row = min(max(y + dy, 0), height - 1), column = min(max(x + dx, 0), width - 1);
            sum += weights.at[dy + radius][dx + radius] * in[row * width + column];
        }
    }
    out[y * width + x] = sum;
}

#define TILE 16
#define ROWS 1

// A block of TILE x (TILE / ROWS) threads makes one tile of the product.
__global__ void matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int m, int n,
                       int k) {
    __shared__ float of_a[TILE][TILE], of_b[TILE][TILE];
    const int x = threadIdx.x, column = blockIdx.x * TILE + x, top = blockIdx.y * TILE, first = threadIdx.y * ROWS;
    float sums[ROWS] = {};
    for (int start = 0; start < k; start += TILE) {
        for (int r = 0; r < ROWS; ++r) {
            const int y = first + r;
            of_a[y][x] = top + y < m && start + x < k ? a[(top + y) * k + start + x] : 0;
            of_b[y][x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
        }
        __syncthreads();
        for (int step = 0; step < TILE; ++step) {
            for (int r = 0; r < ROWS; ++r) sums[r] += of_a[first + r][step] * of_b[step][x];
        }
        __syncthreads();
    }
    for (int r = 0; r < ROWS; ++r) {
        if (top + first + r < m && column < n) c[(top + first + r) * n + column] = sums[r];
    }
}
