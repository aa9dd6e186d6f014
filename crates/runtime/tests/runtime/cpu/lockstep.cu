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
