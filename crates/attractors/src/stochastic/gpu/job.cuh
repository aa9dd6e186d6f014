// What the host says about a job. None of it is compiled in, so parameters, pins and readouts share one kernel.

constexpr u32 NONE = ~0u, ALL_LANES = ~0u;
constexpr u64 GOLDEN = 0x9E3779B97F4A7C15ull, TAKEN = 1ull << 63;

INLINE u64 mix(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
    return bits ^ bits >> 31;
}

// A bit of the state is set where its variable has `level` or a higher one.
struct alignas(16) Bit {
    u32 variable, level, top_level;
    u32 curve;  // or NONE
    u32 source, first_choice, last_choice, unused;
};

struct alignas(16) Choice {
    u64 most, level;
};

struct alignas(16) Curve {
    u64 key, bit;
};

// The last share of a curve or a pattern, and the visit to a window that it belongs to.
struct alignas(16) Share {
    u64 visit;
    u32 pattern, share;
};

struct alignas(32) Cell {
    u64 key, shares, squares, change;
};

// Keys by open addressing. Past `most` of them the host discards the launch.
struct Table {
    u64* keys;
    u32* words;
    u32 mask, most, width, is_closed;
};

// What a thread keeps between launches.
struct Run {
    u64 counter;
    double time;
    u32 row, is_active;
};

// How far a thread has come in counting its log.
struct Record {
    u64 key, settled_key, visit;
    u32 window, pattern, share, slot;
};

enum Status { FINISHED, FIXED_RUNS, PATTERNS, CELLS, FIXED_POINTS, TOO_MANY_VISITS, BAD_MOVE, BAD_RATE };

struct Job {
    const Bit* bits;
    const Choice* choices;
    const Curve* curves;
    const unsigned char* pins;
    const Word* truths;
    const Gate* gates;
    const double* constants;
    const double* rates;  // for each move, or 0 if it varies
    const u32* uncommon;  // the bits with a move whose rate is not the common one
    u64* status;
    Cell* curve_cells;
    Share* shares;  // for each thread, one for each curve and then a hash table of patterns
    u64* logs;      // for each thread, the changes that it has yet to count
    u32* long_patterns;  // for each thread, the pattern as far as it has counted
    Run* runs;
    Record* records;
    u64* started;  // for each warp, the number of its next run less that of its first
    Word* tables;  // for each block, the states, the pins and the moves
    u64* fixed_counts;
    Table patterns, cells, fixed_points;
    u64 seed, runs_in_row, total;
    double end, common_wait, unit_wait, common_weight, rate_to_weight;
    u32 is_uniform, is_discrete, over_time;
    u32 curve_count, pattern_bits, columns, square_shift, visit_mask;
    // With few patterns, each is its own number and has cells for all columns, in `copies` copies as curves have.
    u32 is_dense, copies;
};
