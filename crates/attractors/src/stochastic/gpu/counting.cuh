// Adding what runs do to the totals. totals.rs explains the shares and the cells.

constexpr u32 SHARE_BITS = 24, WHOLE = 1u << SHARE_BITS;
// Up to this many bits, a pattern can be read from its key.
constexpr u32 KEY_BITS = 63;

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

// `word` gives the words of the pattern, if it is new.
template <typename Words>
INLINE u32 find_pattern(const Job& job, u64 key, Words word) {
    if (job.is_dense) return u32(key);
    bool is_new;
    const u32 slot = find<1>(job.patterns, job.status + PATTERNS, key, is_new);
    ROLLED for (u32 index = 0; is_new && index < job.patterns.width; ++index) {
        job.patterns.words[u64(slot) * job.patterns.width + index] = word(index);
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

// An item of the thread's own part of an array.
template <typename Item>
INLINE Item& own(Item* items, u32 index) {
    return items[(index * gridDim.x + blockIdx.x) * THREADS + threadIdx.x];
}

INLINE void switch_curve(const Job& job, Record& record, u32 curve, u32 rest, bool enters) {
    const Share last = own(job.shares, curve);
    const u32 before = last.visit == record.visit ? last.share : enters ? 0 : WHOLE;
    const u32 after = correct(job, dense_cell(job, job.curve_cells, curve, record.window), before, rest, enters);
    own(job.shares, curve) = {record.visit, 0, after};
    record.key ^= job.curves[curve].key;
    if (job.pattern_bits > KEY_BITS && curve < job.pattern_bits) own(job.long_patterns, curve / 32) ^= 1u << curve % 32;
}

// The share that the run has had of its pattern in this window. Leaves `record.slot` at the place for it.
INLINE u32 earlier_share(const Job& job, Record& record) {
    ROLLED for (u32 probes = 0; probes <= job.visit_mask; ++probes) {
        record.slot = (record.pattern + probes) & job.visit_mask;
        const Share last = own(job.shares, job.curve_count + record.slot);
        if (last.visit != record.visit) return 0;
        if (last.pattern == record.pattern) return last.share;
    }
    job.status[TOO_MANY_VISITS] = 1;
    return 0;
}

// The run leaves its pattern, if it has one, for that of its key.
INLINE void switch_pattern(const Job& job, Record& record, u32 rest) {
    if (record.pattern != NONE) {
        const u32 after = correct(job, pattern_cell(job, record.pattern, record.window), record.share, rest, false);
        own(job.shares, job.curve_count + record.slot) = {record.visit, record.pattern, after};
    }
    record.settled_key = record.key;
    record.pattern = find_pattern(job, record.key, [&](u32 index) {
        return job.pattern_bits > KEY_BITS ? own(job.long_patterns, index) : u32((record.key ^ TAKEN) >> 32 * index);
    });
    if (record.pattern == NONE) return;
    const u32 before = earlier_share(job, record);
    record.share = correct(job, pattern_cell(job, record.pattern, record.window), before, rest, true);
}

// Few events change a watched variable, so a warp that counted each at once would mostly work for one lane. A thread
// notes them in a log instead. An entry has a curve, these flags, and above them the time in shares.
constexpr u32 NO_CURVE = 0xFFFF, ENTERS = 1 << 16, BEGINS_RUN = 1 << 17, ENDS_EVENT = 1 << 18, TIME_SHIFT = 19;

INLINE void count_log(const Job& job, u32 entries) {
    Record record = own(job.records, 0);
    ROLLED for (u32 index = 0; index < entries; ++index) {
        const u64 entry = own(job.logs, index), shares = entry >> TIME_SHIFT;
        const u32 window = shares >> SHARE_BITS, rest = WHOLE - shares % WHOLE, curve = entry & NO_CURVE;
        if (entry & BEGINS_RUN) {
            record = {TAKEN, 0, record.visit, NONE, NONE, 0, 0};
            ROLLED for (u32 word = 0; job.pattern_bits > KEY_BITS && word < job.patterns.width; ++word) {
                own(job.long_patterns, word) = 0;
            }
        }
        if (window != record.window) {
            record.window = window;
            record.visit += 1;
            record.share = WHOLE;
            record.slot = record.pattern & job.visit_mask;
        }
        if (curve != NO_CURVE) switch_curve(job, record, curve, rest, entry & ENTERS);
        if (entry & ENDS_EVENT && record.key != record.settled_key) switch_pattern(job, record, rest);
    }
    own(job.records, 0) = record;
}

// A run of a screen has ended.
INLINE void count_last_pattern(const Job& job, State state, u32 row) {
    u64 key = TAKEN;
    ROLLED for (u32 curve = 0; curve < job.pattern_bits; ++curve) {
        if (state[job.curves[curve].bit]) key ^= job.curves[curve].key;
    }
    const u32 pattern = find_pattern(job, key, [&](u32 index) {
        u32 word = 0;
        ROLLED for (u32 curve = 32 * index; curve < min(32 * index + 32, job.pattern_bits); ++curve) {
            word |= u32(state[job.curves[curve].bit]) << curve % 32;
        }
        return word;
    });
    Cell* cell = pattern_cell(job, pattern, row);
    if (cell) atomicAdd(&cell->change, 1ull);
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
