// Lock-step through branches, loops and calls, which a GPU gives only where its lanes reconverge.

// Lanes skip some rounds and join in later ones.
__global__ void spread(int* out) {
    __shared__ volatile int values[32];
    const int lane = threadIdx.x;
    values[lane] = 0;
    for (int width = 1; width < 32; width *= 2) {
        if (lane < width) values[lane + width] = values[lane] + width;
    }
    out[lane] = values[31 - lane];
}

__device__ void order(volatile int* values, int low, int high, bool rising) {
    const int first = values[low], second = values[high];
    if ((first > second) == rising) values[low] = second, values[high] = first;
}

__global__ void bitonic(int* out) {
    const int lane = threadIdx.x;
    ((volatile int*)out)[lane] = lane * 13 % 32;
    for (int run = 2; run <= 32; run *= 2) {
        int distance = run / 2;
        while (distance > 0) {
            if ((lane ^ distance) > lane) order(out, lane, lane ^ distance, (lane & run) == 0);
            distance /= 2;
        }
    }
}

// The last lane is the slowest, and the read is not volatile.
__global__ void broadcast(int* out) {
    __shared__ int values[32];
    int count = 0;
    for (int round = 0; round < 100 * threadIdx.x; ++round) ++count;
    ((volatile int*)values)[threadIdx.x] = count / 100;
    out[threadIdx.x] = values[31 - threadIdx.x];
}

__global__ void under_a_lock(int* out) {
    while (atomicCAS(&out[1], 0, 1) != 0) {}
    *(volatile int*)out += 1;
    atomicExch(&out[1], 0);
}

// The first lane reads one address for so long that it seems to spin, and then tells the others its total.
enum Wait { not_at_all, by_syncwarp, by_spinning };
__device__ void tell_late(int* out, Wait wait) {
    __shared__ volatile int one, total, others;
    one = 1, total = 0;
    if (threadIdx.x == 0) {
        int sum = 0;
        for (int round = 0; round < 6000; ++round) sum += one;
        total = sum;
    } else {
        others = 1;
    }
    if (wait == by_syncwarp) __syncwarp();
    while (wait == by_spinning && total == 0) {}
    out[threadIdx.x] = total;
}
__global__ void late_unannounced(int* out) { tell_late(out, not_at_all); }
__global__ void late_before_syncwarp(int* out) { tell_late(out, by_syncwarp); }
__global__ void late_and_awaited(int* out) { tell_late(out, by_spinning); }

__global__ void in_turns(int* out) {
    __shared__ volatile int turn, count;
    if (threadIdx.x == 0) turn = 0, count = 0;
    __syncthreads();
    while (turn != threadIdx.x) {}
    out[threadIdx.x] = count;
    count += 1;
    turn = threadIdx.x + 1;
}
