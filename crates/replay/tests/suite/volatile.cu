// These use `volatile`, which makes the warps of a whole source run in lock-step. See suite.cuh.
#include "suite.cuh"

FAULTY(missing_barrier, volatile_in_place_of_a_barrier) {
    __shared__ volatile float tile[64];
    tile[T] = in[I];
    out[I] = tile[63 - T];  // here
}

FAULTY(lost_update, volatile_in_place_of_an_atomic) {
    if (T == 0) *static_cast<volatile int*>(work) = *static_cast<volatile int*>(work) + 1;  // here
}

FAULTY(race, volatile_flag_without_a_fence) {
    volatile int* const flag = work;
    if (I == 0) out[0] = 1, *flag = 1;
    if (I != 64) return;
    while (*flag == 0) {}
    out[1] = out[0];  // here
}

CLEAN(last_warp_reduces_through_volatile) {
    __shared__ float sums[64];
    sums[T] = in[I];
    __syncthreads();
    if (T < 32) {
        volatile float* const v = sums;
        v[T] += v[T + 32];
        v[T] += v[T + 16];
        v[T] += v[T + 8];
        v[T] += v[T + 4];
        v[T] += v[T + 2];
        v[T] += v[T + 1];
    }
    if (T == 0) assert(sums[0] == 64 * in[I] + 63 * 32);
}

CLEAN(volatile_flag_after_a_fence) {
    volatile int* const flag = work;
    if (I == 64) out[0] = 1, __threadfence(), *flag = 1;
    if (I != 0) return;
    while (*flag == 0) {}
    __threadfence();
    out[1] = out[0];
}

CLEAN(status_and_value_in_one_word) {
    volatile int* const states = work;
    if (T != 0) return;
    int before = 1;
    if (blockIdx.x > 0) {
        do before = states[blockIdx.x - 1];
        while (before == 0);
    }
    states[blockIdx.x] = before + 2 * int(in[I]);
}

CLEAN(warps_poll_a_shared_flag) {
    __shared__ volatile int found;
    if (T == 0) found = 0;
    __syncthreads();
    if (T == 40) found = 1;
    if (T >= 32) return;
    while (!found) {}
    out[I] = 1;
}
