// Adding what runs do to the totals. totals.rs explains the shares and the cells.

constexpr u32 SHARE_BITS = 24, WHOLE = 1u << SHARE_BITS;

// The slot of `key` among keys that are STRIDE words apart, or NONE if the table is closed to it or full.
template <int STRIDE>
INLINE u32 find(const Table& table, u64* claims, u64 key, bool& is_new) {
    is_new = false;
    for (u32 slot = mix(key) & table.mask;; slot = (slot + 1) & table.mask) {
        u64* place = table.keys + u64(slot) * STRIDE;
        // A key never changes once it is there, so a stale load can only be 0.
        u64 found = *place;
        if (found == 0 && table.is_closed) return NONE;
        if (found == 0) found = atomicCAS(place, 0ull, key);
        if (found == 0) {
            is_new = true;
            atomicAdd(claims, 1ull);
        }
        if (found == 0 || found == key) return slot;
        if (!table.is_closed && *(volatile u64*)claims > table.most) return NONE;
    }
}

INLINE u32 find_pattern(const Job& job, State state, u64 key) {
    if (job.is_dense) return u32(key);
    bool is_new;
    const u32 slot = find<1>(job.patterns, job.status + PATTERNS, key, is_new);
    if (is_new) {
        u32* words = job.patterns.words + u64(slot) * job.patterns.width;
        ROLLED for (u32 curve = 0; curve < job.pattern_bits; ++curve) {
            words[curve / 32] |= u32(state[job.curves[curve].bit]) << curve % 32;
        }
    }
    return slot;
}

// Blocks use different copies, which spares one address a stream of atomics.
INLINE Cell* dense_cell(const Job& job, Cell* cells, u32 number, u32 column) {
    return cells + ((number * job.columns + column) * job.copies + (blockIdx.x & (job.copies - 1)));
}

INLINE Cell* pattern_cell(const Job& job, u32 pattern, u32 column) {
    Cell* cells = reinterpret_cast<Cell*>(job.cells.keys);
    if (job.is_dense) return dense_cell(job, cells, pattern, column);
    if (pattern == NONE) return nullptr;
    bool is_new;
    const u32 slot = find<4>(job.cells, job.status + CELLS, TAKEN | u64(pattern) << 32 | column, is_new);
    return slot == NONE ? nullptr : cells + slot;
}

// A run enters or leaves with `rest` of the window to go. Gives its new share.
INLINE u32 correct(const Job& job, Cell* cell, u32 before, u32 rest, bool enters) {
    const u32 after = enters ? before + rest : before - rest, rounding = (1u << job.square_shift) - 1;
    const auto square = [&](u32 share) { return (u64(share) * share + rounding) >> job.square_shift; };
    if (cell) {
        atomicAdd(&cell->shares, u64(after) - before);
        atomicAdd(&cell->squares, square(after) - square(before));
        atomicAdd(&cell->change, enters ? 1ull : ~0ull);
    }
    return after;
}

INLINE Share& own_share(const Job& job, u32 index) {
    return job.shares[(index * gridDim.x + blockIdx.x) * THREADS + threadIdx.x];
}

INLINE void open_window(const Job& job, Run& run, u32 window) {
    run.column = window;
    run.visit += 1;
    run.share = WHOLE;
    run.slot = run.pattern & job.visit_mask;
}

// `is_first` says that the run has recorded nothing in this window, which saves a load.
INLINE void switch_curve(const Job& job, Run& run, u32 curve, u32 rest, bool enters, bool is_first) {
    run.key ^= job.curves[curve].key;
    if (!job.over_time) return;
    u32 before = enters ? 0 : WHOLE;
    if (!is_first) {
        const Share last = own_share(job, curve);
        if (last.visit == run.visit) before = last.share;
    }
    const u32 after = correct(job, dense_cell(job, job.curve_cells, curve, run.column), before, rest, enters);
    own_share(job, curve) = {run.visit, 0, after};
}

// The share that the run has had of `pattern` in this window. Leaves `run.slot` at its place among the thread's.
INLINE u32 earlier_share(const Job& job, Run& run, u32 pattern) {
    ROLLED for (u32 probes = 0; probes <= job.visit_mask; ++probes) {
        run.slot = (pattern + probes) & job.visit_mask;
        const Share last = own_share(job, job.curve_count + run.slot);
        if (last.visit != run.visit) return 0;
        if (last.pattern == pattern) return last.share;
    }
    job.status[TOO_MANY_VISITS] = 1;
    return 0;
}

// The run leaves its pattern, if it has one, for that of its key.
INLINE void switch_pattern(const Job& job, Run& run, State state, u32 rest, bool is_first) {
    const u32 next = find_pattern(job, state, run.key), left = run.pattern;
    if (left != NONE) {
        const u32 after = correct(job, pattern_cell(job, left, run.column), run.share, rest, false);
        own_share(job, job.curve_count + run.slot) = {run.visit, left, after};
    }
    run.pattern = next;
    if (next == NONE) return;
    u32 before = 0;
    if (is_first && (left == NONE || run.slot != (next & job.visit_mask))) {
        run.slot = next & job.visit_mask;
    } else {
        before = earlier_share(job, run, next);
    }
    run.share = correct(job, pattern_cell(job, next, run.column), before, rest, true);
}

// A whole warp counts the state of one of its runs.
INLINE void count_fixed_point(const Job& job, State state) {
    const u32 lane = threadIdx.x % 32;
    u64 key = GOLDEN;
    EACH_WORD(word) key = mix(key ^ __ballot_sync(ALL_LANES, state[32 * word + lane]));
    u32 new_slot = NONE;
    if (lane == 0) {
        bool is_new;
        const u32 slot = find<1>(job.fixed_points, job.status + FIXED_POINTS, key | TAKEN, is_new);
        if (slot != NONE) atomicAdd(job.fixed_counts + slot, 1ull);
        if (is_new) new_slot = slot;
    }
    new_slot = __shfl_sync(ALL_LANES, new_slot, 0);
    if (new_slot == NONE) return;
    ROLLED for (int word = 0; word < WORDS; ++word) {
        const u32 bits = __ballot_sync(ALL_LANES, state[32 * word + lane]);
        if (lane == 0) job.fixed_points.words[u64(new_slot) * WORDS + word] = bits;
    }
}
