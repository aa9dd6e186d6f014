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

// The general product. Each block takes an equal share of the merge path of row ends and entries.

constexpr int THREADS = 256, ITEMS = 7, TILE = THREADS * ITEMS;

struct Corner { unsigned long long row, entry; };
struct Span { unsigned row, first_tile, tiles; };

// The sum of the open row that the earlier threads of the block leave to this one.
__device__ inline scalar carry_in(scalar open, bool closed_a_row) {
    __shared__ scalar warp_open[THREADS / 32];
    __shared__ bool warp_closed[THREADS / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned closers = __ballot_sync(ALL_LANES, closed_a_row);
    // A lane's open row began at the nearest closer at or below it.
    const int first_lane = 31 - __clz((closers & (ALL_LANES >> (31 - lane))) | 1);
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const scalar below = from_lane(open, (lane - distance) & 31);
        if (lane - distance >= first_lane) open = below + open;
    }
    if (lane == 31) warp_open[warp] = open, warp_closed[warp] = closers != 0;
    const scalar previous = from_lane(open, (lane - 1) & 31);
    __syncthreads();
    scalar carry = lane > 0 ? previous : scalar{};
    bool began = (closers & ((1u << lane) - 1)) != 0;
    for (int earlier = warp - 1; earlier >= 0 && !began; --earlier) {
        carry = warp_open[earlier] + carry;
        began = warp_closed[earlier];
    }
    return carry;
}

extern "C" __global__ void __launch_bounds__(THREADS) multiply_tiles(
    const Corner* __restrict__ corners, const unsigned short* __restrict__ row_ends,
    const unsigned* __restrict__ row_ids, const unsigned* __restrict__ columns, const item* __restrict__ values,
    scalar* __restrict__ carries, OPERANDS) {
    // The products of the tile's entries, followed by the sums of its rows.
    __shared__ scalar terms[TILE];
    __shared__ unsigned short ends[TILE];
    const Corner from = corners[blockIdx.x], to = corners[blockIdx.x + 1];
    const int rows = to.row - from.row, entries = to.entry - from.entry;
    scalar* const sums = terms + entries;

    unsigned column[ITEMS];
    item value[ITEMS];
    scalar factor[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        const int entry = i * THREADS + threadIdx.x;
        column[i] = entry < entries ? stream(columns + from.entry + entry) : 0;
        value[i] = entry < entries ? stream(values + from.entry + entry) : item{};
    }
    for (int row = threadIdx.x; row < rows; row += THREADS) ends[row] = stream(row_ends + from.row + row);
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) factor[i] = i * THREADS + threadIdx.x < entries ? x[column[i]] : scalar{};
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) terms[i * THREADS + threadIdx.x] = VALUE(value[i]) * factor[i];
    __syncthreads();

    // Find where this thread's share of the path starts, and walk it.
    const int start = min((int)threadIdx.x * ITEMS, rows + entries);
    int row = 0;
    for (int beyond = rows; row < beyond;) {
        const int middle = (row + beyond) / 2;
        if (middle + ends[middle] < start) row = middle + 1;
        else beyond = middle;
    }
    const int first_row = row;
    int entry = start - row, end = row < rows ? ends[row] : TILE + 1;
    scalar open{};
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        if (entry == end) {
            sums[row++] = open;
            open = scalar{};
            end = row < rows ? ends[row] : TILE + 1;
        } else if (entry < entries) {
            open = open + terms[entry++];
        }
    }
    const scalar carry = carry_in(open, row > first_row);
    if (row > first_row) sums[first_row] = carry + sums[first_row];
    if (threadIdx.x == THREADS - 1) carries[blockIdx.x] = row > first_row ? open : carry + open;
    __syncthreads();

    Output output = OUTPUT;
    for (int row = threadIdx.x; row < rows; row += THREADS) {
        output.store(row_ids ? row_ids[from.row + row] : from.row + row, sums[row]);
    }
    output.finish();
}

// One warp adds to a row what the tiles before its last one summed of it.
extern "C" __global__ void __launch_bounds__(THREADS) add_carries(
    const Span* __restrict__ spans, unsigned count, const scalar* __restrict__ carries, OPERANDS) {
    const unsigned index = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    Output output = OUTPUT;
    if (index < count) {
        const Span span = spans[index];
        scalar sum{};
#pragma unroll 8
        for (unsigned tile = lane; tile < span.tiles; tile += 32) sum = sum + carries[span.first_tile + tile];
        sum = warp_sum(sum);
        if (lane == 0) output.store(span.row, sum);
    }
    output.finish();
}
