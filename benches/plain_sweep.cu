// The plain way to sweep a three-level polynomial model on a GPU: one thread follows one state to its cycle.
// The benchmark defines VARIABLES and puts the model's polynomials in "rules.h".

struct State {
    unsigned x[VARIABLES + 1];  // x[0] is unused, so that the rules keep their numbering

    __device__ unsigned long long code() const {
        unsigned long long code = 0;
#pragma unroll
        for (int i = 1; i <= VARIABLES; ++i) code = code * 4 + x[i];
        return code;
    }

    __device__ void step() {
        unsigned f[VARIABLES + 1];
#include "rules.h"
#pragma unroll
        for (int i = 1; i <= VARIABLES; ++i) x[i] = f[i] % 3;
    }
};

// Adds 1 to the count of each state's attractor, which is named by the smallest code on its cycle.
extern "C" __global__ void plain_sweep(unsigned long long first, unsigned long long states,
                                       unsigned long long* names, unsigned long long* counts, unsigned slots) {
    unsigned long long rank = first + blockIdx.x * (unsigned long long)blockDim.x + threadIdx.x;
    if (rank >= states) return;
    State state;
#pragma unroll
    for (int i = VARIABLES; i >= 1; --i, rank /= 3) state.x[i] = rank % 3;

    // Brent's search, which also notices a fixed point as soon as it is reached.
    unsigned long long previous = state.code(), anchor = previous, smallest = previous;
    for (unsigned steps = 1;; ++steps) {
        state.step();
        const unsigned long long code = state.code();
        if (code == previous) smallest = code;
        if (code == previous || code == anchor) break;
        smallest = min(smallest, code);
        if ((steps & (steps - 1)) == 0) anchor = smallest = code;
        previous = code;
    }

    const unsigned peers = __match_any_sync(__activemask(), smallest);
    if (threadIdx.x % 32 != __ffs(peers) - 1) return;
    for (unsigned slot = smallest % slots;; slot = (slot + 1) % slots) {
        unsigned long long found = names[slot];
        if (found == 0) found = atomicCAS(&names[slot], 0ull, smallest + 1);
        if (found == 0 || found == smallest + 1) {
            atomicAdd(&counts[slot], (unsigned long long)__popc(peers));
            return;
        }
    }
}
