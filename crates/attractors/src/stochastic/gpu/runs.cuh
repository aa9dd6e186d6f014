// Starting runs, and taking their events.

constexpr u32 FREE = 255;

// Lane i gets bit i of every lane's word.
INLINE u32 transpose(u32 word, u32 lane) {
    word = __byte_perm(word, __shfl_xor_sync(ALL_LANES, word, 16), lane & 16 ? 0x3276 : 0x5410);
    word = __byte_perm(word, __shfl_xor_sync(ALL_LANES, word, 8), lane & 8 ? 0x3715 : 0x6240);
    UNROLLED for (int step = 4; step > 0; step /= 2) {
        const u32 low = ~0u / ((1u << step) + 1), kept = lane & step ? ~low : low;
        const u32 other = __shfl_xor_sync(ALL_LANES, word, step);
        word = (word & kept) | (__funnelshift_l(other, other, lane & step ? 32 - step : step) & ~kept);
    }
    return word;
}

// The place of the set bit that has `rank` others below it.
INLINE u32 nth_bit(const u32 (&words)[WORDS], u32 rank) {
    u32 chosen = words[0], place = 0, sum = 0, before = 0;
    EACH_WORD(word) {
        if (word > 0 && sum <= rank) chosen = words[word], place = 32 * word, before = sum;
        sum += __popc(words[word]);
    }
    rank -= before;
    UNROLLED for (int half = 16; half > 0; half /= 2) {
        const u32 below = __popc(chosen & ((1u << half) - 1));
        if (below <= rank) rank -= below, chosen >>= half, place += half;
    }
    return place;
}

INLINE double weight_of(const Job& job, State state, u32 bit) {
    const u32 move = 2 * bit + state[bit];
    double rate = job.rates[move];
    if (rate == 0) rate = varying_rate(move, state, job.constants);
    if (rate >= 0 && rate <= 1.7976931348623157e308) return rate * job.rate_to_weight;
    if (atomicCAS(job.status + BAD_MOVE, 0ull, move + 1ull) == 0) job.status[BAD_RATE] = __double_as_longlong(rate);
    return 0;
}

// Chooses a bit among `moves` in proportion to its rate, or NONE if none can flip. `wait` is then in ticks.
INLINE u32 choose(const Job& job, State state, u32 (&moves)[WORDS], u64 random, double& wait) {
    const float unit_wait = fabsf(0.69314718f * __log2f((float(u32(random >> 33)) + 0.5f) * (1.0f / 2147483648.0f)));
    u32 count = 0, rank;
    if (job.is_uniform) {
        EACH_WORD(word) count += __popc(moves[word]);
        wait = __fdividef(unit_wait, float(count)) * job.common_wait;
        rank = __umulhi(u32(random), count);
    } else {
        double uncommon = 0;
        EACH_WORD(word) {
            count += __popc(moves[word] & ~job.uncommon[word]);
            ROLLED for (u32 left = moves[word] & job.uncommon[word]; left != 0; left &= left - 1) {
                uncommon += weight_of(job, state, 32 * word + __ffs(left) - 1);
            }
        }
        const double total = uncommon + count * job.common_weight;
        double rest = double(mix(random) >> 11) * (1.0 / 9007199254740992.0) * total;
        wait = unit_wait * (job.unit_wait / total);
        if (rest < uncommon || count == 0) {
            u32 chosen = NONE;
            EACH_WORD(word) {
                ROLLED for (u32 left = moves[word] & job.uncommon[word]; left != 0 && rest >= 0; left &= left - 1) {
                    const double weight = weight_of(job, state, 32 * word + __ffs(left) - 1);
                    if (weight > 0) chosen = 32 * word + __ffs(left) - 1;
                    rest -= weight;
                }
            }
            return chosen;
        }
        EACH_WORD(word) moves[word] &= ~job.uncommon[word];
        rank = min(u32((rest - uncommon) / job.common_weight), count - 1);
    }
    return count == 0 ? NONE : nth_bit(moves, rank);
}

INLINE void flip(const Job& job, Run& run, State state, u32 bit) {
    const u64 key = run.key;
    bool is_first = false;
    u32 rest = 0;
    const bool was_set = atomicXor(&state.column[bit], 1u << state.lane) >> state.lane & 1;
    const bool is_watched = job.bits[bit].curve != NONE;
    if (is_watched && job.over_time) {
        const u64 shares = u64(run.time * WHOLE);
        is_first = shares >> SHARE_BITS != run.column;
        if (is_first) open_window(job, run, shares >> SHARE_BITS);
        rest = WHOLE - shares % WHOLE;
    }
    // A variable that jumps flips the bit at its new level, and then those back to its old one.
    while (true) {
        if (is_watched) switch_curve(job, run, job.bits[bit].curve, rest, !was_set, is_first);
        if (!HAS_JUMPS || job.bits[bit].level == (was_set ? job.bits[bit].top_level : 1)) break;
        bit = was_set ? bit + 1 : bit - 1;
        if (state[bit] != was_set) break;
        atomicXor(&state.column[bit], 1u << state.lane);
    }
    if (run.key != key && job.over_time) switch_pattern(job, run, state, rest, is_first);
}

// A whole warp draws the starting state of one of its runs, and sets its pins.
INLINE void draw_start(const Job& job, State state, u32 row, u64 stream) {
    const Column pinned = {state.column.first + TABLE_WORDS};
    const u32 own = 1u << state.lane;
    EACH_WORD(word) {
        const u32 bit = 32 * word + threadIdx.x % 32;
        if (bit >= BITS) break;
        const Bit about = job.bits[bit];
        const u32 pin = job.pins[row * VARIABLES + about.variable];
        const u64 random = mix(stream - about.source * GOLDEN);
        u32 first = about.first_choice, last = about.last_choice;
        ROLLED while (first < last) {
            const u32 middle = (first + last) / 2;
            if (job.choices[middle].most < random) first = middle + 1; else last = middle;
        }
        const u32 level = pin == FREE ? u32(job.choices[first].level) : pin;
        state.column[bit] = (state.column[bit] & ~own) | (level >= about.level ? own : 0);
        pinned[bit] = (pinned[bit] & ~own) | (pin != FREE ? own : 0);
    }
}

INLINE void begin(const Job& job, Run& run, State state) {
    run.time = 0;
    run.key = TAKEN;
    run.pattern = NONE;
    run.is_active = true;
    if (job.over_time) open_window(job, run, 0);
    ROLLED for (u32 curve = 0; curve < job.curve_count; ++curve) {
        if (state[job.curves[curve].bit]) switch_curve(job, run, curve, WHOLE, true, true);
    }
    if (job.over_time) switch_pattern(job, run, state, WHOLE, true);
}

// Takes up to `steps` events in each thread, and leaves what the next launch needs to go on in `runs`, `started`
// and `tables`, which begin as zeros. Of every gridDim.x * WARPS runs in a row, each warp follows one.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE)
simulate(const Job job, Run* runs, u64* started, Word* tables, u32 steps) {
    extern __shared__ Word shared[];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    // The states, the pins and the moves. In `tables`, the last of them keeps only the zeros of its spare rows.
    Word* const saved = tables + u64(blockIdx.x) * 3 * TABLE_WORDS;
    Word* const first = IN_SHARED_MEMORY ? shared : saved;
    if (IN_SHARED_MEMORY) {
        for (u32 index = threadIdx.x; index < 3 * TABLE_WORDS; index += THREADS) shared[index] = saved[index];
        __syncthreads();
    }
    const State state = {{first + warp}, lane};
    const Column moves = {first + 2 * TABLE_WORDS + warp};
    const u32 warps = gridDim.x * WARPS, own_warp = warp * gridDim.x + blockIdx.x;
    Run run = runs[blockIdx.x * THREADS + threadIdx.x];
    u64 next = started[own_warp] + own_warp;
    u32 finished = 0, fixed_runs = 0;

    ROLLED for (u32 step = 0; step < steps; ++step) {
        u32 idle = __ballot_sync(ALL_LANES, !run.is_active);
        if (idle != 0 && next < job.total) {
            bool is_starting = false;
            __syncwarp();
            ROLLED for (; idle != 0 && next < job.total; idle &= idle - 1, next += warps) {
                const u32 owner = __ffs(idle) - 1, row = job.over_time ? 0 : next / job.runs;
                const u64 stream = mix(job.seed + (next - row * job.runs) * GOLDEN);
                draw_start(job, {state.column, owner}, row, stream);
                if (lane == owner) is_starting = true, run.counter = stream, run.column = row;
            }
            __syncwarp();
            if (is_starting) begin(job, run, state);
        }
        if (!__syncthreads_or(run.is_active)) break;
        if (lane < WARPS) find_moves(warp, first + lane, job.truths);
        __syncthreads();

        u32 own_moves[WORDS];
        EACH_WORD(word) own_moves[word] = transpose(moves[32 * word + lane], lane);
        bool is_fixed = false, has_ended = false;
        if (run.is_active) {
            double wait;
            const u32 bit = choose(job, state, own_moves, mix(run.counter += GOLDEN), wait);
            run.time += job.is_discrete ? 1.0 : wait;
            is_fixed = bit == NONE;
            has_ended = is_fixed || !(run.time < job.end);
            if (!has_ended) flip(job, run, state, bit);
        }
        const u32 ended = __ballot_sync(ALL_LANES, has_ended);
        if (ended == 0) continue;
        finished += __popc(ended);
        if (has_ended) run.is_active = false;
        if (job.over_time) {
            ROLLED for (u32 fixed = __ballot_sync(ALL_LANES, is_fixed); fixed != 0; fixed &= fixed - 1, ++fixed_runs) {
                count_fixed_point(job, {state.column, u32(__ffs(fixed) - 1)});
            }
        } else if (has_ended) {
            Cell* cell = pattern_cell(job, find_pattern(job, state, run.key), run.column);
            if (cell) atomicAdd(&cell->change, 1ull);
        }
    }

    __syncthreads();
    if (IN_SHARED_MEMORY) {
        for (u32 index = threadIdx.x; index < 2 * TABLE_WORDS; index += THREADS) saved[index] = shared[index];
    }
    runs[blockIdx.x * THREADS + threadIdx.x] = run;
    if (lane == 0) {
        started[own_warp] = next - own_warp;
        atomicAdd(job.status + FINISHED, u64(finished));
        atomicAdd(job.status + FIXED_RUNS, u64(fixed_runs));
    }
}
