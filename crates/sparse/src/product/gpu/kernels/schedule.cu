// Decides in which order a dense product takes the rows. A node is `side` rows, and orders and seeds count from 1.

// Calls `visit` with the node at the end of each edge. A row of more than `longest` entries has none.
template <class Visit> __device__ inline void for_each_edge(
    const size_t* offsets, const unsigned* columns, size_t node, unsigned side, unsigned longest, Visit visit) {
    const size_t start = offsets[node * side], end = offsets[node * side + 1];
    if (end - start > longest) return;
#pragma unroll 4
    for (size_t entry = start; entry < end; entry += side) visit(columns[entry] / side);
}

// Each of up to 32 runs of `window` nodes has a bit of `seen`, and counts each line of x once.
extern "C" __global__ void count_fetches(
    const size_t* offsets, const unsigned* columns, unsigned nodes, unsigned side, unsigned longest, const unsigned* order,
    unsigned window, unsigned stride, unsigned line, unsigned* seen, unsigned long long* total) {
    const size_t run = thread_index() / window, place = run * stride + thread_index() % window;
    unsigned fetches = 0;
    if (run < 32 && place < nodes) {
        for_each_edge(offsets, columns, order ? order[place] - 1 : place, side, longest, [&](unsigned node) {
            fetches += !(atomicOr(seen + node / line, 1u << run) >> run & 1);
        });
    }
    const Count count = count_in_block(fetches);
    if (threadIdx.x == 0) atomicAdd(total, (unsigned long long)count.total);
}

// Of the nodes that have no seed yet, one in `cell` becomes its own, by a fixed hash.
extern "C" __global__ void sow_seeds(unsigned nodes, unsigned cell, unsigned* seeds) {
    const size_t node = thread_index();
    unsigned hash = node;
    hash = (hash ^ hash >> 16) * 0x7feb352du;
    hash = (hash ^ hash >> 15) * 0x846ca68bu;
    if (node < nodes && !seeds[node] && (hash ^ hash >> 16) % cell == 0) seeds[node] = node + 1;
}

// A node that has no seed takes the lowest of its neighbours'.
extern "C" __global__ void grow_cells(
    const size_t* __restrict__ offsets, const unsigned* __restrict__ columns, unsigned nodes, unsigned side, unsigned longest,
    const unsigned* __restrict__ seeds, unsigned* __restrict__ next, unsigned step, unsigned* last_growth) {
    const size_t node = thread_index();
    if (node >= nodes) return;
    // Having no seed wraps round to the highest number.
    unsigned lowest = seeds[node] - 1;
    if (!seeds[node]) {
        for_each_edge(offsets, columns, node, side, longest, [&](unsigned other) { lowest = min(lowest, seeds[other] - 1); });
        if (lowest + 1 && *last_growth < step) atomicMax(last_growth, step);
    }
    next[node] = lowest + 1;
}

struct alignas(16) Piece { size_t start; unsigned length, target; };
constexpr unsigned NO_TARGET = 0xffffffffu;

// A node gets a piece if its rows are short and share their columns. Otherwise each is loose. `loose_count` counts those,
// and with `loose` they are also listed, in no order.
extern "C" __global__ void cut_pieces(
    const size_t* offsets, const unsigned* columns, unsigned rows, unsigned side, unsigned longest, const unsigned* order,
    Piece* pieces, Piece* loose, unsigned* loose_count) {
    const size_t place = thread_index();
    if (place * side >= rows) return;
    const unsigned first = (order ? order[place] - 1 : place) * side, end = min(first + side, rows);
    const auto piece = [&](unsigned row) { return Piece{offsets[row], (unsigned)(offsets[row + 1] - offsets[row]), row}; };
    const bool is_whole = side == 1 ? piece(first).length <= longest
                                    : end == first + side && has_whole_blocks(offsets + first, columns, side, longest);
    if (pieces) pieces[place] = is_whole ? piece(first) : Piece{0, 0, NO_TARGET};
    if (is_whole) return;
    const unsigned slot = atomicAdd(loose_count, end - first);
    for (unsigned row = first; row < end && loose; ++row) loose[slot + row - first] = piece(row);
}
