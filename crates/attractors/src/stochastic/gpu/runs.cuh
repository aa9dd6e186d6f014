// Starting runs, and taking their events.

constexpr u32 FREE = 255;

// Gives lane i bit i of every lane's word, by swapping ever smaller blocks.
struct Transposer {
    u32 halves, bytes, kept[3], turn[3];

    INLINE explicit Transposer(u32 lane) : halves(lane & 16 ? 0x3276 : 0x5410), bytes(lane & 8 ? 0x3715 : 0x6240) {
        UNROLLED for (int round = 0; round < 3; ++round) {
            const u32 step = 1 << round, low = ~0u / ((1u << step) + 1);
            // Without the shuffles, the compiler works these out again for every event.
            kept[round] = __shfl_sync(ALL_LANES, lane & step ? ~low : low, lane);
            turn[round] = __shfl_sync(ALL_LANES, lane & step ? 32 - step : step, lane);
        }
    }

    INLINE u32 operator()(u32 word) const {
        word = __byte_perm(word, __shfl_xor_sync(ALL_LANES, word, 16), halves);
        word = __byte_perm(word, __shfl_xor_sync(ALL_LANES, word, 8), bytes);
        UNROLLED for (int round = 0; round < 3; ++round) {
            const u32 other = __shfl_xor_sync(ALL_LANES, word, 1 << round);
            word ^= (word ^ __funnelshift_l(other, other, turn[round])) & ~kept[round];
        }
        return word;
    }
};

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

// Flips a bit, and notes it in the thread's log if it is watched.
INLINE void flip(const Job& job, State state, u32 bit, double time, u32& entries) {
    const bool was_set = atomicXor(&state.column[bit], 1u << state.lane) >> state.lane & 1;
    // A variable that jumps flips the bit at its new level, and then those back to its old one.
    while (true) {
        const u32 curve = job.bits[bit].curve, next = was_set ? bit + 1 : bit - 1;
        const bool is_last =
            !HAS_JUMPS || job.bits[bit].level == (was_set ? job.bits[bit].top_level : 1) || state[next] != was_set;
        if (curve != NONE && job.over_time) {
            const u32 flags = (was_set ? 0 : ENTERS) | (is_last ? ENDS_EVENT : 0);
            own(job.logs, entries++) = u64(time * WHOLE) << TIME_SHIFT | flags | curve;
        }
        if (is_last) return;
        bit = next;
        atomicXor(&state.column[bit], 1u << state.lane);
    }
}

// A whole warp draws the starting state of one of its runs, and sets its pins.
INLINE void draw_start(const Job& job, State state, u32 row, u64 stream) {
    const Column pinned = {state.column.first + TABLE_WORDS};
    const u32 mask = 1u << state.lane;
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
        state.column[bit] = (state.column[bit] & ~mask) | (level >= about.level ? mask : 0);
        pinned[bit] = (pinned[bit] & ~mask) | (pin != FREE ? mask : 0);
    }
}

INLINE void log_start(const Job& job, State state, u32& entries) {
    u32 entry = BEGINS_RUN | NO_CURVE;
    ROLLED for (u32 curve = 0; curve < job.curve_count; ++curve) {
        if (!state[job.curves[curve].bit]) continue;
        if (entry & ENTERS) own(job.logs, entries++) = entry, entry = 0;
        entry = (entry & BEGINS_RUN) | ENTERS | curve;
    }
    own(job.logs, entries++) = entry | ENDS_EVENT;
}

// Takes up to `steps` events in each thread, and saves what the next launch needs to go on. Of every
// gridDim.x * WARPS runs in a row, each warp follows one.
extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE) simulate(const Job job, u32 steps) {
    extern __shared__ Word shared[];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    Word* const saved = job.tables + u64(blockIdx.x) * 3 * TABLE_WORDS;
    Word* const first = IN_SHARED_MEMORY ? shared : saved;
    if (IN_SHARED_MEMORY) {
        for (u32 index = threadIdx.x; index < 3 * TABLE_WORDS; index += THREADS) shared[index] = saved[index];
        __syncthreads();
    }
    const State state = {{first + warp}, lane};
    const Column moves = {first + 2 * TABLE_WORDS + warp};
    const Transposer transposer(lane);
    const u32 warps = gridDim.x * WARPS, own_warp = warp * gridDim.x + blockIdx.x;
    Run run = own(job.runs, 0);
    u64 next = job.started[own_warp] + own_warp;
    u32 finished = 0, fixed_runs = 0, entries = 0;

    ROLLED for (u32 step = 1;; ++step) {
        u32 idle = __ballot_sync(ALL_LANES, !run.is_active);
        if (idle != 0 && next < job.total) {
            bool is_starting = false;
            __syncwarp();
            ROLLED for (; idle != 0 && next < job.total; idle &= idle - 1, next += warps) {
                const u32 owner = __ffs(idle) - 1, row = job.over_time ? 0 : next / job.runs_in_row;
                const u64 stream = mix(job.seed + (next - row * job.runs_in_row) * GOLDEN);
                draw_start(job, {state.column, owner}, row, stream);
                if (lane == owner) is_starting = true, run = {stream, 0, row, true};
            }
            __syncwarp();
            if (is_starting && job.over_time) log_start(job, state, entries);
        }
        const bool is_last = !__syncthreads_or(run.is_active) || step > steps;
        // All warps count at the same steps, so that none waits for another.
        if (is_last || step % LOG_ENTRIES == 0 || __any_sync(ALL_LANES, entries > LOG_ENTRIES)) {
            if (entries > 0) count_log(job, entries);
            entries = 0;
            if (is_last) break;
        }
        if (lane < WARPS) find_moves(warp, first + lane, job.truths, job.gates);
        __syncthreads();

        u32 own_moves[WORDS];
        EACH_WORD(word) own_moves[word] = transposer(moves[32 * word + lane]);
        bool is_fixed = false, has_ended = false;
        if (run.is_active) {
            double wait;
            const u32 bit = choose(job, state, own_moves, mix(run.counter += GOLDEN), wait);
            run.time += job.is_discrete ? 1.0 : wait;
            is_fixed = bit == NONE;
            has_ended = is_fixed || !(run.time < job.end);
            if (!has_ended) flip(job, state, bit, run.time, entries);
        }
        const u32 ended = __ballot_sync(ALL_LANES, has_ended);
        if (ended == 0) continue;
        finished += __popc(ended);
        if (has_ended) run.is_active = false;
        if (has_ended && !job.over_time) count_last_pattern(job, state, run.row);
        u32 fixed = __ballot_sync(ALL_LANES, is_fixed && job.over_time);
        ROLLED for (; fixed != 0; fixed &= fixed - 1, ++fixed_runs) {
            count_fixed_point(job, {state.column, u32(__ffs(fixed) - 1)});
        }
    }

    // The spare rows of the moves must stay 0, and the others need not be kept.
    if (IN_SHARED_MEMORY) {
        for (u32 index = threadIdx.x; index < 2 * TABLE_WORDS; index += THREADS) saved[index] = shared[index];
    }
    own(job.runs, 0) = run;
    if (lane == 0) {
        job.started[own_warp] = next - own_warp;
        atomicAdd(job.status + FINISHED, u64(finished));
        atomicAdd(job.status + FIXED_RUNS, u64(fixed_runs));
    }
}
