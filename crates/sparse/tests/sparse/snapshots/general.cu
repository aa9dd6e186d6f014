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

// The tiles of the general layout.

constexpr int THREADS = 256, ITEMS = 16, TILE = THREADS * ITEMS;

// Where a tile starts, and the length of its list of columns. Its rows are those that end in it.
struct alignas(16) Tile { size_t entry; unsigned row; unsigned short listed, flags; };
constexpr unsigned STARTS_IN_ROW = 1, BY_SECTORS = 2, AT_EDGE = 4, HAS_EMPTY_ROWS = 8, NO_RANK = 0xffff;

// Where an entry of a tile is stored, in an array of which 16 bytes hold `per_load` numbers.
__device__ inline unsigned slot_of(unsigned entry, unsigned per_load) {
    return (entry % ITEMS / per_load * THREADS + entry / ITEMS) * per_load + entry % per_load;
}


// The general product. A block takes a tile of consecutive entries, and a thread ITEMS consecutive ones of those.

struct Span { unsigned row, first_tile, tiles; };

// A thread's numbers, which are stored so that it reads 16 bytes at a time beside its neighbours.
template <class T> union Share {
    static constexpr int LOADS = ITEMS * sizeof(T) / 16;
    uint4 words[LOADS];
    T of[ITEMS];

    // A thread past the tile's last entry reads nothing, and gets the word `padding`.
    __device__ Share(const T* tiles, unsigned entries, unsigned padding) {
        const uint4* const first = (const uint4*)(tiles + (size_t)blockIdx.x * TILE) + threadIdx.x;
#pragma unroll
        for (int i = 0; i < LOADS; ++i) {
            words[i] = uint4{padding, padding, padding, padding};
            if (threadIdx.x * ITEMS < entries) words[i] = stream(first + i * THREADS);
        }
    }
};

// Starts a copy to shared memory, which newer cards finish without the thread.
template <class T> __device__ inline void start_copy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800 && !defined(__KERNSMITH_CPU__)
    const unsigned address = __cvta_generic_to_shared(to);
    if (sizeof(T) == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from));
    else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(T)));
#else
    *to = *from;
#endif
}

__device__ inline void finish_copies() {
#if __CUDA_ARCH__ >= 800 && !defined(__KERNSMITH_CPU__)
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

// Starts copying the elements of x that the tile uses. They are listed one by one, or by sectors of 32 bytes.
__device__ inline void load_window(Tile tile, const unsigned* list, const scalar* x, unsigned columns, scalar* window) {
    constexpr int PER_SECTOR = 32 / sizeof(scalar), EARLY = sizeof(scalar) == 4 ? 2 : 4;
    // These loads do not wait for `tile`, which takes one trip to memory off the block's time.
    unsigned early[EARLY];
#pragma unroll
    for (int i = 0; i < EARLY; ++i) early[i] = stream(list + (i * THREADS + threadIdx.x) / 2);

    if (!(tile.flags & BY_SECTORS)) {
#pragma unroll 8
        for (unsigned i = threadIdx.x; i < tile.listed; i += THREADS) start_copy(window + i, x + stream(list + i));
    } else if ((size_t)x % 16 == 0 && !(tile.flags & AT_EDGE)) {
        uint4* const to = (uint4*)window + threadIdx.x;
        const uint4* const from = (const uint4*)x + threadIdx.x % 2;
#pragma unroll
        for (int i = 0; i < EARLY; ++i) {
            if (i * THREADS + threadIdx.x < 2u * tile.listed) start_copy(to + i * THREADS, from + 2 * early[i]);
        }
#pragma unroll 2
        for (unsigned done = EARLY * THREADS; done + threadIdx.x < 2u * tile.listed; done += THREADS) {
            start_copy(to + done, from + 2 * stream(list + (done + threadIdx.x) / 2));
        }
    } else {
#pragma unroll 4
        for (unsigned i = threadIdx.x; i < PER_SECTOR * tile.listed; i += THREADS) {
            const unsigned column = list[i / PER_SECTOR] * PER_SECTOR + i % PER_SECTOR;
            if (column < columns) start_copy(window + i, x + column);
        }
    }
    // Padding is a finite value times this, whatever x holds.
    if (threadIdx.x == 0) window[TILE] = scalar{};
}

// What the earlier threads of the block leave to this one: the rows that they closed, and their sum of the open row.
struct Carry { unsigned rows; scalar sum; };

__device__ inline Carry carry_in(unsigned closed, scalar open) {
    __shared__ Carry of_warp[THREADS / 32];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    unsigned rows = closed;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        const unsigned rows_below = __shfl_up_sync(ALL_LANES, rows, distance);
        const scalar open_below = from_lane(open, (lane - distance) & 31);
        if (lane >= distance && rows == 0) open = open_below + open;
        if (lane >= distance) rows += rows_below;
    }
    if (lane == 31) of_warp[warp] = {rows, open};
    const scalar previous = from_lane(open, (lane - 1) & 31);
    __syncthreads();
    Carry carry{rows - closed, lane > 0 ? previous : scalar{}};
    for (int earlier = warp - 1; earlier >= 0; --earlier) {
        if (carry.rows == 0) carry.sum = of_warp[earlier].sum + carry.sum;
        carry.rows += of_warp[earlier].rows;
    }
    return carry;
}

extern "C" __global__ void __launch_bounds__(THREADS, 4) multiply_tiles(
    const Tile* __restrict__ tiles, const unsigned* __restrict__ lists, const unsigned short* __restrict__ codes,
    const unsigned short* __restrict__ ranks, const unsigned* __restrict__ row_ids, unsigned columns,
    unsigned list_room, const item* __restrict__ values, scalar* __restrict__ carries, OPERANDS) {
    // It holds the window of x, and later the sums of the rows.
    extern __shared__ uint4 memory[];
    scalar *const window = (scalar*)memory, *const sums = window;
    const Tile tile = tiles[blockIdx.x];
    const unsigned rows = tiles[blockIdx.x + 1].row - tile.row, entries = tiles[blockIdx.x + 1].entry - tile.entry;
    load_window(tile, lists + (size_t)blockIdx.x * list_room, x, columns, window);
    const Share<unsigned short> code(codes, entries, 2 * TILE * 0x10001u);
    const Share<item> value(values, entries, 0);
    finish_copies();

    // A code is twice the entry's place in the window, plus one at the end of a row.
    scalar so_far[ITEMS], open{};
    unsigned ends = 0;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        so_far[i] = open + VALUE(value.of[i]) * window[code.of[i] / 2];
        open = code.of[i] % 2 ? scalar{} : so_far[i];
        ends |= code.of[i] % 2 << i;
    }
    const Carry carry = carry_in(__popc(ends), open);
    scalar* next = sums + carry.rows;
#pragma unroll
    for (int i = 0; i < ITEMS; ++i) {
        if (ends & 1 << i) *next++ = so_far[i];
    }
    if (ends) sums[carry.rows] = carry.sum + sums[carry.rows];
    if (threadIdx.x == THREADS - 1) carries[blockIdx.x] = ends ? open : carry.sum + open;
    __syncthreads();

    Output output = OUTPUT;
    const auto store = [&](unsigned row, scalar sum) { output.store(row_ids ? row_ids[tile.row + row] : tile.row + row, sum); };
    if (!(tile.flags & HAS_EMPTY_ROWS)) {
        for (unsigned row = threadIdx.x; row < rows; row += THREADS) store(row, sums[row]);
    } else {
        for (unsigned first = threadIdx.x; first < rows; first += 8 * THREADS) {
            unsigned rank[8];
#pragma unroll
            for (int i = 0; i < 8; ++i) {
                rank[i] = entries > 0 && first + i * THREADS < rows ? stream(ranks + tile.row + first + i * THREADS) : NO_RANK;
            }
#pragma unroll
            for (int i = 0; i < 8; ++i) {
                if (first + i * THREADS < rows) store(first + i * THREADS, rank[i] == NO_RANK ? scalar{} : sums[rank[i]]);
            }
        }
    }
    output.finish();
}

// One warp adds to a row what the tiles before its last one summed of it.
extern "C" __global__ void __launch_bounds__(THREADS) add_carries(
    const Span* __restrict__ spans, unsigned count, const unsigned* __restrict__ row_ids,
    const scalar* __restrict__ carries, OPERANDS) {
    const unsigned index = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
    Output output = OUTPUT;
    if (index < count) {
        const Span span = spans[index];
        scalar sum{};
#pragma unroll 8
        for (unsigned tile = lane; tile < span.tiles; tile += 32) sum = sum + carries[span.first_tile + tile];
        sum = warp_sum(sum);
        if (lane == 0) output.store(row_ids ? row_ids[span.row] : span.row, sum);
    }
    output.finish();
}

// Moves a tile's values from the order of compressed rows to that of `Share`.
extern "C" __global__ void __launch_bounds__(THREADS) arrange_values(
    const Tile* __restrict__ tiles, const item* __restrict__ given, item* __restrict__ values) {
    constexpr int PER_LOAD = 16 / sizeof(item);
    const size_t first = tiles[blockIdx.x].entry;
    const unsigned entries = tiles[blockIdx.x + 1].entry - first;
#pragma unroll
    for (unsigned i = 0; i < ITEMS; ++i) {
        const unsigned entry = i * THREADS + threadIdx.x;
        values[(size_t)blockIdx.x * TILE + slot_of(entry, PER_LOAD)] = entry < entries ? given[first + entry] : item{};
    }
}

// Counting and searching, for the kernels that plan. None of it depends on the order in which threads run.

struct Count { unsigned before, total; };

// The sums of `own` over the earlier threads of the block, and over all. Every thread must call this.
__device__ inline Count count_in_block(unsigned own) {
    __shared__ unsigned of_warp[32];
    unsigned so_far = own;
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const unsigned below = __shfl_up_sync(0xffffffffu, so_far, distance);
        if (threadIdx.x % 32 >= distance) so_far += below;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31) of_warp[threadIdx.x / 32] = so_far;
    __syncthreads();
    Count count{so_far - own, 0};
    for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) {
        if (warp < threadIdx.x / 32) count.before += of_warp[warp];
        count.total += of_warp[warp];
    }
    return count;
}

// Turns counts into the places where they start. Every thread of the block must call this.
__device__ inline void accumulate(unsigned* counts, unsigned length, unsigned start) {
    for (unsigned done = 0; done < length; done += blockDim.x) {
        const unsigned index = done + threadIdx.x;
        const Count count = count_in_block(index < length ? counts[index] : 0);
        if (index < length) counts[index] = start + count.before;
        start += count.total;
    }
    __syncthreads();
}

// The lanes of this warp that have an item with the same key of `bits` bits. The whole warp must call this.
struct Peers {
    unsigned lanes;

    __device__ Peers(bool has_item, unsigned key, int bits) : lanes(__ballot_sync(0xffffffffu, has_item)) {
        for (int bit = 0; bit < bits; ++bit) {
            const unsigned set = __ballot_sync(0xffffffffu, key >> bit & 1);
            lanes &= key >> bit & 1 ? set : ~set;
        }
        if (!has_item) lanes = 0;
    }

    // Gives the peers consecutive places from `next`, in the order of their lanes, and moves it past them.
    __device__ unsigned take_place(unsigned& next) const {
        const unsigned rank = __popc(lanes & ((1u << threadIdx.x % 32) - 1)), first = lanes ? next : 0;
        __syncwarp();
        if (lanes && rank == 0) next = first + __popc(lanes);
        __syncwarp();
        return first + rank;
    }
};

// The first index in `low..high` for which `is_before` is false, where it is true of all before that.
template <class Test> __device__ inline size_t partition_point(size_t low, size_t high, Test is_before) {
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (is_before(middle)) low = middle + 1;
        else high = middle;
    }
    return low;
}

__device__ inline unsigned row_of(const size_t* offsets, unsigned rows, size_t entry) {
    return partition_point(0, rows, [&](size_t row) { return offsets[row + 1] <= entry; });
}

// Whether the `side` rows from `offsets` on have the same columns, at most `longest`, in whole, aligned blocks.
__device__ inline bool has_whole_blocks(const size_t* offsets, const unsigned* columns, unsigned side, unsigned longest) {
    const size_t length = offsets[1] - offsets[0];
    if (length > longest || length % side) return false;
    for (unsigned within = 1; within < side; ++within) {
        if (offsets[within + 1] - offsets[within] != length) return false;
    }
    columns += offsets[0];
    for (unsigned first = 0; first < length; first += side) {
        // Columns rise strictly, so the two ends of a run settle it.
        const unsigned low = columns[first] / side * side;
        for (const unsigned* run = columns + first; run < columns + side * length; run += length) {
            if (run[0] != low || run[side - 1] != low + side - 1) return false;
        }
    }
    return true;
}

__device__ inline size_t thread_index() { return (size_t)blockIdx.x * blockDim.x + threadIdx.x; }


// The tiles of the general layout.

constexpr int THREADS = 256, ITEMS = 16, TILE = THREADS * ITEMS;

// Where a tile starts, and the length of its list of columns. Its rows are those that end in it.
struct alignas(16) Tile { size_t entry; unsigned row; unsigned short listed, flags; };
constexpr unsigned STARTS_IN_ROW = 1, BY_SECTORS = 2, AT_EDGE = 4, HAS_EMPTY_ROWS = 8, NO_RANK = 0xffff;

// Where an entry of a tile is stored, in an array of which 16 bytes hold `per_load` numbers.
__device__ inline unsigned slot_of(unsigned entry, unsigned per_load) {
    return (entry % ITEMS / per_load * THREADS + entry / ITEMS) * per_load + entry % per_load;
}


// Encodes compressed rows for the general product.

// So many rows count as much work as one entry.
constexpr int ROWS_PER_ENTRY = 8;

// Cuts the rows into equal shares of work. A cut moves back by up to `slack` entries to the start of a row.
extern "C" __global__ void cut_tiles(const size_t* offsets, unsigned rows, unsigned slack, unsigned count, Tile* tiles) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index > count) return;
    const size_t work = (size_t)index * (TILE - slack);
    unsigned row = index == count ? rows : 0;
    for (unsigned last = index == 0 ? 0 : rows; row < last;) {
        const unsigned middle = last - (last - row) / 2;
        if (offsets[middle] + middle / ROWS_PER_ENTRY <= work) row = middle;
        else last = middle - 1;
    }
    const size_t into = row < rows ? work - offsets[row] - row / ROWS_PER_ENTRY : 0;
    tiles[index] = into > slack ? Tile{offsets[row] + into, row, 0, STARTS_IN_ROW} : Tile{offsets[row], row, 0, 0};
}

// Finds the first entry of each tile that starts with a row.
extern "C" __global__ void start_tiles(const size_t* offsets, unsigned count, Tile* tiles) {
    const size_t index = thread_index();
    if (index < count && !(tiles[index].flags & STARTS_IN_ROW)) tiles[index].entry = offsets[tiles[index].row];
}

__device__ void bitonic_sort(unsigned* keys) {
    for (unsigned run = 2; run <= TILE; run *= 2) {
        for (unsigned distance = run / 2; distance > 0; distance /= 2) {
            for (unsigned pair = threadIdx.x; pair < TILE / 2; pair += THREADS) {
                const unsigned low = 2 * pair - (pair & (distance - 1)), a = keys[low], b = keys[low + distance];
                if ((a > b) == !(low & run)) keys[low] = b, keys[low + distance] = a;
            }
            __syncthreads();
        }
    }
}

// A block lists the distinct columns of its tile, and gives each entry its code. `1 << sector_bits` fill a sector.
extern "C" __global__ void __launch_bounds__(THREADS) encode_tiles(
    const size_t* offsets, const unsigned* columns, unsigned width, unsigned sector_bits, Tile* tiles, unsigned* lists,
    unsigned short* codes, unsigned short* ranks) {
    extern __shared__ unsigned keys[];
    __shared__ unsigned row_ends[THREADS], rows_before[THREADS];
    const size_t first = tiles[blockIdx.x].entry, slots = (size_t)blockIdx.x * TILE;
    const unsigned entries = tiles[blockIdx.x + 1].entry - first, own = threadIdx.x * ITEMS;
    const unsigned first_row = tiles[blockIdx.x].row, end_row = tiles[blockIdx.x + 1].row;
    for (unsigned i = threadIdx.x; i < TILE; i += THREADS) keys[i] = i < entries ? columns[first + i] : 0xffffffffu;
    row_ends[threadIdx.x] = 0;
    __syncthreads();
    bitonic_sort(keys);

    unsigned sorted[ITEMS], new_columns = 0, new_sectors = 0;
#pragma unroll
    for (unsigned i = 0; i < ITEMS; ++i) {
        sorted[i] = keys[own + i];
        const unsigned change = own + i >= entries ? 0 : own + i == 0 ? 0xffffffffu : sorted[i] ^ keys[own + i - 1];
        new_columns |= (change != 0) << i;
        new_sectors |= (change >> sector_bits != 0) << i;
    }
    const bool by_sectors = count_in_block(__popc(new_sectors)).total << sector_bits <= TILE;
    const unsigned shift = by_sectors ? sector_bits : 0, firsts = by_sectors ? new_sectors : new_columns;
    Count listed = count_in_block(__popc(firsts));
#pragma unroll
    for (unsigned i = 0; i < ITEMS; ++i) {
        if (firsts & 1 << i) keys[listed.before++] = sorted[i] >> shift;
    }

    // A row's rank is its place among those that have entries here.
    const auto length = [&](unsigned row) { return offsets[row + 1] - (offsets[row] > first ? offsets[row] : first); };
    for (unsigned row = first_row + threadIdx.x; row < end_row; row += THREADS) {
        const unsigned last = offsets[row + 1] - 1 - first;
        if (length(row) > 0) atomicOr(&row_ends[last / ITEMS], 1u << last % ITEMS);
    }
    __syncthreads();
    const Count filled = count_in_block(__popc(row_ends[threadIdx.x]));
    rows_before[threadIdx.x] = filled.before;
    __syncthreads();
    const bool has_empty_rows = filled.total < end_row - first_row;
    for (unsigned row = first_row + threadIdx.x; row < end_row && has_empty_rows; row += THREADS) {
        const unsigned last = offsets[row + 1] - 1 - first, earlier = (1u << last % ITEMS) - 1;
        ranks[row] = length(row) > 0 ? rows_before[last / ITEMS] + __popc(row_ends[last / ITEMS] & earlier) : NO_RANK;
    }

    // The product reads the start of a list before it knows the length.
    for (unsigned i = threadIdx.x; i < max(listed.total, TILE / 8u); i += THREADS) lists[slots + i] = keys[i];
    for (unsigned entry = threadIdx.x; entry < TILE; entry += THREADS) {
        unsigned place = TILE;
        if (entry < entries) {
            const unsigned column = columns[first + entry];
            unsigned index = 0;
            for (unsigned step = TILE / 2; step > 0; step /= 2) {
                if (index + step < listed.total && keys[index + step] <= column >> shift) index += step;
            }
            place = index << shift | (column & ((1u << shift) - 1));
        }
        codes[slots + slot_of(entry, 8)] = 2 * place + (row_ends[entry / ITEMS] >> entry % ITEMS & 1);
    }
    if (threadIdx.x == 0) {
        const bool at_edge = entries > 0 && (keys[listed.total - 1] + 1) << shift > width;
        tiles[blockIdx.x].listed = listed.total;
        tiles[blockIdx.x].flags |= by_sectors * BY_SECTORS | at_edge * AT_EDGE | has_empty_rows * HAS_EMPTY_ROWS;
    }
}

// Moves each tile's list from room for a whole tile to `room` places.
extern "C" __global__ void pack_lists(const Tile* tiles, const unsigned* lists, unsigned room, unsigned* packed) {
    for (unsigned i = threadIdx.x; i < max((unsigned)tiles[blockIdx.x].listed, TILE / 8u); i += THREADS) {
        packed[(size_t)blockIdx.x * room + i] = lists[(size_t)blockIdx.x * TILE + i];
    }
}
