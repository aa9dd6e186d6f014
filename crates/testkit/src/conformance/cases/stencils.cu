// Each result from an element's neighbours.
constexpr int RADIUS = 3;
__constant__ float taps[2 * RADIUS + 1];

__global__ void convolve(const float* in, float* out, int n) {
    extern __shared__ float window[];
    const int first = blockIdx.x * blockDim.x;
    for (int at = threadIdx.x; at < blockDim.x + 2 * RADIUS; at += blockDim.x) {
        window[at] = in[min(max(first + at - RADIUS, 0), n - 1)];
    }
    __syncthreads();
    if (first + threadIdx.x >= n) return;
    float sum = 0;
    for (int tap = 0; tap <= 2 * RADIUS; ++tap) sum += taps[tap] * window[threadIdx.x + tap];
    out[first + threadIdx.x] = sum;
}

// Blocks overlap: their border threads only load.
__global__ void heat_step(const double* in, double* out, int width, int height) {
    extern __shared__ double patch[][12];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int x = blockIdx.x * 10 + tx - 1, y = blockIdx.y * 10 + ty - 1;
    const bool inside = x >= 0 && x < width && y >= 0 && y < height;
    patch[ty][tx] = inside ? in[y * width + x] : 0.0;
    __syncthreads();
    if (inside && tx > 0 && tx < 11 && ty > 0 && ty < 11) {
        out[y * width + x] = 0.25 * (patch[ty - 1][tx] + patch[ty + 1][tx] + patch[ty][tx - 1] + patch[ty][tx + 1]);
    }
}

// Each block is a small periodic world of its own.
__global__ void laplacian_3d(const int* in, int* out) {
    __shared__ int cube[3][5][7];
    const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    const int at = (((blockIdx.z * gridDim.y + blockIdx.y) * 3 + z) * 5 + y) * 7 + x;
    cube[z][y][x] = in[at];
    __syncthreads();
    out[at] = cube[z][y][(x + 1) % 7] + cube[z][y][(x + 6) % 7] + cube[z][(y + 1) % 5][x] + cube[z][(y + 4) % 5][x] +
              cube[(z + 1) % 3][y][x] + cube[(z + 2) % 3][y][x] - 6 * cube[z][y][x];
}

__global__ void game_of_life(unsigned char* cells, int* populations, int steps) {
    __shared__ bool board[16][16];
    const int x = threadIdx.x, y = threadIdx.y;
    bool alive = cells[y * 16 + x];
    for (int step = 0; step < steps; ++step) {
        board[y][x] = alive;
        __syncthreads();
        int around = -alive;
        for (int dy = -1; dy <= 1; ++dy)
            for (int dx = -1; dx <= 1; ++dx) around += board[(y + dy) & 15][(x + dx) & 15];
        alive = around == 3 || (alive && around == 2);
        const int population = __syncthreads_count(alive);
        if (x == 3 && y == 9) populations[step] = population;
    }
    cells[y * 16 + x] = alive;
}
