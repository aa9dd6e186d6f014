// libcu++'s atomics, barriers and pipelines, the other asynchronous copies, and the 8-bit floats.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/std/limits>
#include <cuda_fp8.h>
#include <cuda_pipeline.h>

namespace cg = cooperative_groups;

// Each block of 64 threads has 256 values. A thread always reads what others copied.
__global__ void libcu(const int* in, int* out, int* totals, float* sum, const float* reals, float* rounded) {
    __shared__ alignas(16) int tiles[5][64], stages[2][64];
    const cg::thread_block block = cg::this_thread_block();
    const int self = threadIdx.x, other = 63 - self, global = 64 * blockIdx.x + self;
    in += 256 * blockIdx.x, out += 5 * global;

#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ cuda::atomic<int, cuda::thread_scope_block> least;
    if (self == 0) init(&barrier, 64), least.store(cuda::std::numeric_limits<int>::max());
    block.sync();
    cuda::memcpy_async(block, tiles[0], in, cuda::aligned_size_t<16>(256), barrier);
    barrier.arrive_and_wait();
    out[0] = tiles[0][other];

    auto pipeline = cuda::make_pipeline(block, &state);
    int total = 0;
    for (int used = 0, fetched = 0; used < 4; ++used) {
        for (; fetched < 4 && fetched < used + 2; ++fetched) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stages[fetched % 2], in + 64 * fetched, 256, pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        total += (used + 1) * stages[used % 2][other];
        pipeline.consumer_release();
    }
    out[1] = total;

    cuda::pipeline<cuda::thread_scope_thread> own = cuda::make_pipeline();
    own.producer_acquire();
    cuda::memcpy_async(&tiles[1][self], in + 64 + self, sizeof(int), own);
    own.producer_commit();
    cuda::pipeline_consumer_wait_prior<0>(own);
    __pipeline_memcpy_async(&tiles[2][self], in + 128 + self, sizeof(int));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    cg::memcpy_async(block, tiles[3], in + 192, 256);
    cg::wait(block);
    for (int i = 1; i < 4; ++i) out[1 + i] = tiles[i][other];

    least.fetch_min(in[self]);
    cuda::atomic_ref<int, cuda::thread_scope_device>(totals[0]).fetch_add(in[self], cuda::memory_order_relaxed);
    cuda::atomic_ref<float, cuda::thread_scope_device>(*sum) += 0.5f;
    cuda::atomic_ref<int> mixed(totals[1]);
    for (int old = mixed.load(); !mixed.compare_exchange_weak(old, old ^ in[self]);) {}
    block.sync();
    if (self == 0) totals[2 + blockIdx.x] = least.load();

    rounded[2 * global] = float(__nv_fp8_e4m3(reals[global]));
    rounded[2 * global + 1] = float2(__nv_fp8x2_e5m2(make_float2(0, reals[global]))).y;
}
