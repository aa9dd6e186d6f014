// The sweep of one model on a GPU. A thread steps 32 states at once, one in each bit of a word, then counts
// the distinct states that they have reached. The host follows those few to their cycles.

// No lane relies on lock-step, which would slow the CPU.
#define KERNSMITH_NO_LOCKSTEP

typedef unsigned int u32;
typedef unsigned long long u64;
typedef u32 Word;

#define INLINE __device__ __forceinline__
#define ROLLED _Pragma("unroll 1")
#define UNROLLED _Pragma("unroll")

constexpr int THREADS = 128;
constexpr u64 UNIT_CELLS = 1;
constexpr int KEY_WORDS = 1;
constexpr u32 CACHE_SLOTS = 1024;

// Any function of three bits, in each lane.
template <int TABLE>
INLINE Word lut(Word a, Word b, Word c) {
    Word result = 0;
#ifndef __KERNSMITH_CPU__
    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(TABLE));
#else
    UNROLLED for (int row = 0; row < 8; ++row) {
        if (TABLE >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    }
#endif
    return result;
}

constexpr int STARTING = 4;  // planes of a starting state
constexpr int LIVE = 4;  // planes that still vary after the first steps
constexpr int DIGITS = 4;  // bits of the key that vary

// The first 1 step(s), down to the live planes.
INLINE void first_steps(const Word* in, Word* out) {
    const Word g0 = lut<0xF3>(in[1], in[2], Word{});
    const Word g1 = lut<0xFC>(in[0], in[3], Word{});
    const Word g2 = lut<0x30>(in[0], in[3], Word{});
    out[0] = ~g0;
    out[1] = g1;
    out[2] = g2;
    out[3] = g0;
}

// 2 more step(s) of the live planes.
INLINE void more_steps(const Word* in, Word* out) {
    const Word g0 = lut<0xCF>(in[1], in[2], Word{});
    const Word g3 = lut<0x0F>(in[0], in[3], Word{});
    out[0] = ~g3;
    out[1] = ~Word{};
    out[2] = g0;
    out[3] = g3;
}

// The live planes as binary digits of the levels.
INLINE void key_digits(const Word* in, Word* out) {
    out[0] = in[3];
    out[1] = in[2];
    out[2] = in[1];
    out[3] = in[0];
}

// Steps the states of one word, and gives the varying bits of their keys.
INLINE void run_word(const Word* planes, u32 repeats, Word* digits) {
    Word live[LIVE + 1], next[LIVE + 1];
    first_steps(planes, live);
    ROLLED for (u32 repeat = 0; repeat < repeats; ++repeat) {
        more_steps(live, next);
        UNROLLED for (int plane = 0; plane < LIVE; ++plane) live[plane] = next[plane];
    }
    key_digits(live, digits);
}

// The top bit of every word is set, so zero marks a free word in a table.
struct Key {
    u64 words[KEY_WORDS];
};

// The lanes that hold the same state as the lowest of `lanes`, and that state's key.
INLINE Word peel(const Word* digits, Word lanes, Key& key) {
    const u32 to_sign = __brev(lanes & (0u - lanes));
    u32 halves[] = { u32(0x8000000000000000ull), u32(0x8000000000000000ull >> 32), };
    Word bit;
    bit = int(digits[0] * to_sign) >> 31;
    lanes = lut<0x90>(lanes, digits[0], bit);
    halves[0] -= bit * (1u << 0);
    bit = int(digits[1] * to_sign) >> 31;
    lanes = lut<0x90>(lanes, digits[1], bit);
    halves[0] -= bit * (1u << 1);
    bit = int(digits[2] * to_sign) >> 31;
    lanes = lut<0x90>(lanes, digits[2], bit);
    halves[0] -= bit * (1u << 2);
    bit = int(digits[3] * to_sign) >> 31;
    lanes = lut<0x90>(lanes, digits[3], bit);
    halves[0] -= bit * (1u << 3);
    UNROLLED for (int word = 0; word < KEY_WORDS; ++word) {
        key.words[word] = u64(halves[2 * word + 1]) << 32 | halves[2 * word];
    }
    return lanes;
}

INLINE u32 hash(const Key& key) {
    u64 mixed = 0;
    UNROLLED for (int word = 0; word < KEY_WORDS; ++word) {
        mixed ^= key.words[word];
        mixed = (mixed ^ mixed >> 29) * 0x9E3779B97F4A7C15ull;
    }
    return mixed >> 32;
}

enum Claim { OTHER_KEY, SAME_KEY, NEW_KEY };

// Makes a slot hold `key` unless it holds another. Whoever fills a word goes on to try the next, so a slot
// always ends as one whole key, and nobody waits. In global memory a load is far cheaper than an atomic.
template <bool LOOK_FIRST>
INLINE Claim claim(u64* slot, const Key& key) {
    u64 found;
    UNROLLED for (int word = 0; word < KEY_WORDS; ++word) {
        found = LOOK_FIRST ? *(volatile u64*)&slot[word] : 0;
        if (found == 0) found = atomicCAS(&slot[word], 0ull, key.words[word]);
        if (found != 0 && found != key.words[word]) return OTHER_KEY;
    }
    return found == 0 ? NEW_KEY : SAME_KEY;
}

// The states counted by all blocks, by open addressing. It is used up to half its slots.
struct Table {
    u64* slots;    // each a key and its count
    u32* claimed;  // the slots in use, in the order of their first use
    u32* claims;   // how many were asked for: past half the slots, the host discards the launch
    u32 mask;
};

__device__ __noinline__ void count_in_table(Table table, Key key, u32 count) {
    const u32 capacity = (table.mask + 1) / 2;
    for (u32 index = hash(key) & table.mask;; index = (index + 1) & table.mask) {
        u64* slot = table.slots + u64(index) * (KEY_WORDS + 1);
        const Claim outcome = claim<true>(slot, key);
        if (outcome == NEW_KEY) {
            const u32 place = atomicAdd(table.claims, 1u);
            if (place < capacity) table.claimed[place] = index;
        }
        if (outcome != OTHER_KEY) {
            atomicAdd(&slot[KEY_WORDS], u64(count));
            return;
        }
        if (*(volatile u32*)table.claims > capacity) return;
    }
}

// A block's own counts. They spare the table a stream of atomics on the same few addresses.
struct Cache {
    Key keys[CACHE_SLOTS];
    u32 counts[CACHE_SLOTS];
};

// A thread's way to count. Successive words mostly end in the same state, so its count waits in a register.
struct Counter {
    Cache& cache;
    Table table;
    Key last_key;
    u32 last_count;

    INLINE void flush() {
        if (last_count == 0) return;
        u32 slot = hash(last_key) % CACHE_SLOTS;
        if (claim<false>(cache.keys[slot].words, last_key) != OTHER_KEY ||
            claim<false>(cache.keys[slot ^= 1].words, last_key) != OTHER_KEY) {
            atomicAdd(&cache.counts[slot], last_count);
        } else {
            count_in_table(table, last_key, last_count);
        }
        last_count = 0;
    }

    // Steps the starting states in `lanes`, of which there is at least one, and counts where they get to.
    INLINE void run(const Word* planes, Word lanes, u32 repeats) {
        Word digits[DIGITS + 1];
        run_word(planes, repeats, digits);
        do {
            Key key;
            const Word same = peel(digits, lanes, key);
            lanes &= ~same;
            bool differs = false;
            UNROLLED for (int word = 0; word < KEY_WORDS; ++word) differs |= key.words[word] != last_key.words[word];
            if (differs) flush();
            last_key = key;
            last_count += __popc(same);
        } while (lanes != 0);
    }
};

constexpr int ACROSS = 4;  // planes that vary across the lanes of a word
constexpr int LOOPED = 0;  // planes that vary with each turn of the loop
constexpr int TURNS = 1;
constexpr u64 WORDS = 1;

// Counts the outer variables through their settings. Each plane is a threshold: level >= 1, level >= 2, ...
// They are loaded rather than computed, or the compiler would compute them again on every turn.
INLINE void set_outer_planes(u64 setting, const u32* turns, Word* planes) {
    const u32* none_or_all = turns + TURNS * LOOPED;
}

// Runs one word of lanes through every turn. `data` has the planes across the lanes, then those of the turns.
INLINE void run_cell(u64 cell, const u32* data, u32 repeats, Counter& counter) {
    const u32* across = data + cell % WORDS;
    const u32* turns = data + (ACROSS + 1) * WORDS;
    const Word in_use = across[ACROSS * WORDS];
    Word planes[STARTING + 1];
    UNROLLED for (int plane = 0; plane < ACROSS; ++plane) planes[plane] = across[plane * WORDS];
    set_outer_planes(cell / WORDS, turns, planes);
    ROLLED for (int turn = 0; turn < TURNS; ++turn) {
        UNROLLED for (int plane = 0; plane < LOOPED; ++plane) planes[ACROSS + plane] = turns[turn * LOOPED + plane];
        counter.run(planes, in_use, repeats);
    }
}

// Runs the units (first + i * stride) mod `units`, for i below `count`, with one thread for each of their cells.
extern "C" __global__ void __launch_bounds__(THREADS)
sweep(const u32* __restrict__ data, u64 first, u64 stride, u64 units, u64 count, u32 repeats,
      u64* slots, u32* claimed, u32* claims, u32 mask) {
    __shared__ Cache cache;
    const Table table = {slots, claimed, claims, mask};
    for (u32 slot = threadIdx.x; slot < CACHE_SLOTS; slot += THREADS) {
        cache.keys[slot] = {};
        cache.counts[slot] = 0;
    }
    __syncthreads();

    const u64 thread = u64(blockIdx.x) * THREADS + threadIdx.x;
    if (thread / UNIT_CELLS < count) {
        const u64 unit = (first + thread / UNIT_CELLS * stride) % units;
        Counter counter = {cache, table, {}, 0};
        run_cell(unit * UNIT_CELLS + thread % UNIT_CELLS, data, repeats, counter);
        counter.flush();
    }
    __syncthreads();

    for (u32 slot = threadIdx.x; slot < CACHE_SLOTS; slot += THREADS) {
        if (cache.counts[slot] != 0) count_in_table(table, cache.keys[slot], cache.counts[slot]);
    }
}

// Moves the table's first `count` claims to `arrivals`, which leaves it empty.
extern "C" __global__ void drain(u64* slots, const u32* claimed, u32* claims, u32 count, u64* arrivals) {
    const u32 place = blockIdx.x * blockDim.x + threadIdx.x;
    if (place >= count) return;
    if (place == 0) *claims = 0;
    u64* slot = slots + u64(claimed[place]) * (KEY_WORDS + 1);
    for (int word = 0; word <= KEY_WORDS; ++word) {
        arrivals[u64(place) * (KEY_WORDS + 1) + word] = slot[word];
        slot[word] = 0;
    }
}
