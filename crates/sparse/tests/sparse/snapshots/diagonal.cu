// Arithmetic on the matrix's element type, and sums over a block in a fixed order.

typedef double real;
typedef double scalar;
constexpr unsigned ALL_LANES = 0xffffffffu;

__device__ inline scalar times(scalar factor, scalar a) { return factor * a; }
__device__ inline bool is_zero(scalar a) { return a == 0; }
__device__ inline double magnitude(scalar a) { return fabs((double)a); }
__device__ inline double real_dot(scalar a, scalar b) { return (double)a * b; }
__device__ inline scalar from_lane(scalar a, int lane) { return __shfl_sync(ALL_LANES, a, lane); }

template <class Number> __device__ inline Number warp_sum(Number sum) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) sum = sum + from_lane(sum, (threadIdx.x % 32) ^ distance);
    return sum;
}

// The result is valid in thread 0.
__device__ inline double block_sum(double sum) {
    __shared__ double of_warp[32];
    sum = warp_sum(sum);
    __syncthreads();
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < 32) sum = warp_sum(threadIdx.x < blockDim.x / 32 ? of_warp[threadIdx.x] : 0.0);
    return sum;
}

// What every product kernel shares: its last parameters, reading a value, and finishing a row.

#define OPERANDS \
    const scalar* __restrict__ dictionary, const scalar* __restrict__ x, scalar* __restrict__ y, \
    scalar alpha, scalar beta, double* __restrict__ dots

typedef scalar item;
#define VALUE(stored) (stored)

// The matrix is read once, so it should leave the caches to x.
template <class T> __device__ inline T stream(const T* address) { return __ldcs(address); }

// With `dots`, each block also reports its share of x* A x, which spares the solver a pass over both vectors.
struct Output {
    const scalar* x;
    scalar* y;
    scalar alpha, beta;
    double* dots;
    double dot;

    __device__ void store(unsigned row, scalar sum) {
        if (dots) dot += real_dot(__ldg(x + row), sum);
        y[row] = is_zero(beta) ? times(alpha, sum) : times(alpha, sum) + times(beta, y[row]);
    }

    // Every thread of the block must call this.
    __device__ void finish() {
        if (!dots) return;
        const double total = block_sum(dot);
        if (threadIdx.x == 0) dots[blockIdx.x] = total;
    }
};
#define OUTPUT Output{x, y, alpha, beta, dots, 0.0}

// Gives each slot of a layout the value of its entry. Entries count from 1, and 0 is padding.
extern "C" __global__ void gather_values(
    const unsigned* __restrict__ sources, size_t slots, const item* __restrict__ given, item* __restrict__ values) {
    const size_t slot = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (slot < slots) values[slot] = sources[slot] ? given[sources[slot] - 1] : item{};
}

// The product with 3 diagonal(s). A mask bit tells whether a row has an entry on each.

constexpr int THREADS = 256, ROWS_PER_THREAD = 4, PLANES = 1, STORED = 3;

// Parameters are read as fast as literals, and can change without compiling again.
struct Constants { scalar of[3]; };
// The first offset in each run of neighbouring diagonals.
struct Runs { long long start[1]; };

// Away from the edges the load need not wait for the mask, which halves the latency.
template <bool AT_EDGE> __device__ inline scalar select(const scalar* x, bool present) {
    if (AT_EDGE) return present ? __ldg(x) : scalar{};
    const scalar loaded = __ldg(x);
    return present ? loaded : scalar{};
}

template <bool AT_EDGE> __device__ inline scalar row_sum(
    const unsigned char* masks, const item* values, const Constants& constants, const Runs& runs,
    const scalar* dictionary, const scalar* x) {
    const unsigned mask0 = stream(masks + 0);
    scalar sum{};
    sum = sum + VALUE(stream(values + 0)) * select<AT_EDGE>(x + runs.start[0] + 0, mask0 & 1);
    sum = sum + VALUE(stream(values + 32)) * select<AT_EDGE>(x + runs.start[0] + 1, mask0 & 2);
    sum = sum + VALUE(stream(values + 64)) * select<AT_EDGE>(x + runs.start[0] + 2, mask0 & 4);
    return sum;
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) multiply_diagonals(
    const unsigned char* __restrict__ masks, const item* __restrict__ values, const Constants constants,
    const Runs runs, long long rows, long long columns, OPERANDS) {
    const long long first = (long long)blockIdx.x * (THREADS * ROWS_PER_THREAD), end = first + THREADS * ROWS_PER_THREAD;
    const unsigned row = first + threadIdx.x;
    masks += (size_t)(row / 32) * (PLANES * 32) + row % 32;
    values += (size_t)(row / 32) * (STORED * 32) + row % 32;

    Output output = OUTPUT;
    if (end <= rows && first + runs.start[0] >= 0 && end + runs.start[0] + 2 <= columns) {
        scalar sums[ROWS_PER_THREAD];
#pragma unroll
        for (int i = 0; i < ROWS_PER_THREAD; ++i) {
            const int ahead = i * THREADS;
            sums[i] = row_sum<false>(masks + ahead * PLANES, values + ahead * STORED, constants, runs, dictionary, x + row + ahead);
        }
#pragma unroll
        for (int i = 0; i < ROWS_PER_THREAD; ++i) output.store(row + i * THREADS, sums[i]);
    } else {
#pragma unroll 1
        for (int ahead = 0; ahead < THREADS * ROWS_PER_THREAD && row + ahead < rows; ahead += THREADS) {
            output.store(row + ahead,
                row_sum<true>(masks + ahead * PLANES, values + ahead * STORED, constants, runs, dictionary, x + row + ahead));
        }
    }
    output.finish();
}
