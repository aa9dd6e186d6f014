// Threads that meet in memory.

// No lane relies on lock-step, which would slow the CPU.
#define KERNSMITH_NO_LOCKSTEP

__global__ void histogram(const unsigned char* bytes, unsigned* bins, int n) {
    __shared__ unsigned local[256];
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) local[bin] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        atomicAdd(&local[bytes[i]], 1);
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&bins[bin], local[bin]);
}

__global__ void every_atomic(const int* in, int* ints, unsigned* words, long long* longs, float* single, double* twice) {
    const int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&ints[0], value);
    atomicSub(&ints[1], value);
    atomicMin(&ints[2], value);
    atomicMax_system(&ints[3], value);
    atomicXor(&ints[4], value);
    atomicAnd(&words[0], value | 0x0ff0);
    atomicOr(&words[1], value & 0x0ff0);
    atomicMax(&words[2], value);
    atomicInc(&words[3], 16);
    atomicDec(&words[4], 16);
    atomicMin(&longs[0], value * 10000000000ll);
    atomicAdd((unsigned long long*)&longs[1], value * 10000000000ull);
    atomicAdd(single, value * 0.5f);
    atomicAdd(twice, value * 0.25);
}

// CUDA has no such overload, so people add it.
__device__ static float atomicMax(float* address, float value) {
    int* bits = (int*)address;
    int old = *bits, assumed;
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
    } while (assumed != old);
    return __int_as_float(old);
}

__global__ void group_maxima(const float* values, const int* groups, float* maxima, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicMax(&maxima[groups[i]], values[i]);
}

__global__ void hash_set(const unsigned long long* keys, unsigned long long* slots, unsigned capacity) {
    const unsigned long long key = keys[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned slot = (key * 0x9e3779b97f4a7c15ull >> 40) % capacity;; slot = (slot + 1) % capacity) {
        const unsigned long long found = atomicCAS(&slots[slot], 0ull, key);
        if (found == 0 || found == key) return;
    }
}

// One thread of each block updates two counters under a lock.
__global__ void under_a_lock(int* lock, volatile int* counters) {
    if (threadIdx.x != 0) return;
    while (atomicCAS(lock, 0, 1) != 0) {}
    __threadfence();
    counters[0] = counters[0] + 1;
    counters[1] = counters[1] + blockIdx.x;
    __threadfence();
    atomicExch(lock, 0);
}

// Each warp waits for the one after it, so the threads cannot simply run in order.
__global__ void wait_for_later_warp(int* turn, int* order) {
    if (threadIdx.x % 32 != 0) return;
    const int warp = threadIdx.x / 32, place = blockDim.x / 32 - 1 - warp;
    while (atomicAdd(turn, 0) != place) {}
    order[place] = warp;
    atomicAdd(turn, 1);
}

// The first warp spins on each atomic in turn, and the second ends each wait once it has begun.
__global__ void spin_on_each_atomic(int* waits) {
    __shared__ int flags[8], stage;
    __shared__ float real;
    if (threadIdx.x < 8) flags[threadIdx.x] = 0;
    if (threadIdx.x == 0) stage = 0, real = 0;
    __syncthreads();
    if (threadIdx.x == 0) {
        int count = 0;
#define SPIN(condition) { atomicExch(&stage, ++count); while (condition) {} }
        SPIN(atomicSub(&flags[0], 0) == 0)
        SPIN(atomicMax(&flags[1], 0) == 0)
        SPIN(atomicMin(&flags[2], 1) == 0)
        SPIN(atomicAnd(&flags[3], 1) == 0)
        SPIN(atomicXor(&flags[4], 0) == 0)
        SPIN(atomicOr(&flags[5], 2) % 2 == 0)
        SPIN(atomicAdd(&flags[6], 2) % 2 == 0)
        SPIN(atomicDec((unsigned*)&flags[7], 0) == 0)
        SPIN(atomicAdd(&real, 0.0f) == 0)
        *waits = count;
    } else if (threadIdx.x == 32) {
        for (int at = 0; at < 9; ++at) {
            while (atomicMax(&stage, 0) <= at) {}
            if (at < 8) atomicExch(&flags[at], 1);
        }
        atomicExch(&real, 1.0f);
    }
}
