// Kernels with planted faults, and some that only look as if they had one. Each takes 128 floats in and out.
#define KERNEL(name) __global__ void name(const float* in, float* out)
#define I (blockIdx.x * 64 + threadIdx.x)

__global__ void overrun(const float* in, float* out) { out[I + 1] = in[I]; }

__global__ void underrun(const float* in, float* out) { out[I] = __ldg(in + I - 1); }

KERNEL(shared_overrun) {
    __shared__ float tile[64];
    tile[threadIdx.x + 1] = in[I];
}

KERNEL(dynamic_overrun) {
    extern __shared__ float tile[];
    tile[2 * threadIdx.x] = in[I];
}

KERNEL(null_pointer) { *(float*)(size_t)in[0] = 1; }

KERNEL(unwritten) {
    __shared__ float tile[65];
    tile[threadIdx.x] = in[I];
    __syncthreads();
    out[I] = fminf(in[I], tile[threadIdx.x + 1]);
}

KERNEL(unset_local) {
    float sum;
    for (int k = 0; k < 3; ++k) sum += in[k];
    out[I] = sum;
}

KERNEL(reads_early) {
    __shared__ float tile[64];
    tile[threadIdx.x] = in[I];
    out[I] = tile[63 - threadIdx.x];
}

KERNEL(overwrites_early) {
    __shared__ float tile[64];
    float sum = 0;
    for (int half = 0; half < 2; ++half) {
        tile[threadIdx.x] = in[64 * half + threadIdx.x];
        __syncthreads();
        sum += tile[63 - threadIdx.x];
    }
    out[I] = sum;
}

KERNEL(through_global) {
    out[I] = in[I];
    if (threadIdx.x == 0) out[I] = out[I + 40];
}

KERNEL(plain_sum) { out[0] += in[I]; }

KERNEL(asserts) { assert(I != 70); }

KERNEL(deadlocks) {
    if (threadIdx.x == 3) __syncthreads();
    else __syncwarp();
}

KERNEL(discards_what_is_unwritten) {
    __shared__ float tile[65];
    tile[threadIdx.x] = in[I];
    __syncthreads();
    const float next = tile[threadIdx.x + 1];
    out[I] = threadIdx.x < 63 ? next : 0;
}

KERNEL(all_raise_one_flag) {
    __shared__ int flag;
    if (threadIdx.x == 0) flag = 0;
    __syncthreads();
    if (in[I] > 5) flag = 1;
    __syncthreads();
    out[I] = flag;
}
