// None of these has a fault. See suite.cuh.
#include <cooperative_groups/memcpy_async.h>

#include "suite.cuh"

// Barriers

CLEAN(reverses_a_tile) {
    __shared__ float tile[64];
    tile[T] = in[I];
    __syncthreads();
    out[I] = tile[63 - T];
}

CLEAN(tiled_product) {
    __shared__ float a[8][8], b[8][9];
    const int x = T % 8, y = T / 8, row = blockIdx.x / 2 * 8 + y, column = blockIdx.x % 2 * 8 + x;
    float sum = 0;
    for (int k0 = 0; k0 < 16; k0 += 8) {
        a[y][x] = in[row * 16 + k0 + x], b[y][x] = in[(k0 + y) * 16 + column];
        __syncthreads();
        for (int k = 0; k < 8; ++k) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    out[row * 16 + column] = sum;
}

CLEAN(two_buffers_and_one_barrier) {
    __shared__ float tiles[2][64];
    float sum = 0;
    for (int part = 0; part < 4; ++part) {
        tiles[part % 2][T] = in[64 * part + T];
        __syncthreads();
        sum += tiles[part % 2][63 - T];
    }
    out[I] = sum;
}

CLEAN(tree_reduction) {
    extern __shared__ float room[];
    room[T] = in[I];
    for (int width = 32; width > 0; width /= 2) {
        __syncthreads();
        if (T < width) room[T] += room[T + width];
    }
    if (T == 0) atomicAdd(out, room[0]);
}

CLEAN(global_memory_across_a_barrier) {
    work[I] = T;
    __syncthreads();
    out[I] = work[I ^ 63];
}

CLEAN(early_exit_before_a_barrier) {
    __shared__ float tile[64];
    if (T >= 40) return;
    tile[T] = in[I];
    __syncthreads();
    out[I] = tile[39 - T];
}

CLEAN(early_exit_after_its_share) {
    __shared__ float tile[64];
    tile[T] = in[I];
    if (T >= 32) {
        out[I] = 0;
        return;
    }
    __syncthreads();
    out[I] = tile[T + 32];
}

CLEAN(early_exit_from_a_loop) {
    __shared__ float tile[64];
    for (int width = 64; width > 1; width /= 2) {
        tile[T] = in[I];
        __syncthreads();
        out[I] = tile[width - 1 - T];
        __syncthreads();
        if (T >= width / 2) return;
    }
}

CLEAN(barrier_that_whole_blocks_choose) {
    __shared__ float tile[64];
    tile[T] = in[I];
    if (blockIdx.x % 2) {
        __syncthreads();
        out[I] = tile[0];
    } else if (__syncthreads_or(tile[T] > 3)) {
        out[I] = tile[1];
    }
}

CLEAN(named_barrier_between_two_warps) {
    __shared__ float tile[32];
    if (T >= 32) {
        tile[T - 32] = in[I];
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else {
        asm volatile("bar.sync 1, 64;" ::: "memory");
        out[I] = tile[T];
    }
}

CLEAN(grid_sync_between_rounds) {
    __shared__ float kept[64];
    kept[T] = out[I] = in[I];
    for (int round = 0; round < 2; ++round) {
        cg::this_grid().sync();
        const float other = out[(I + 64) % n];
        cg::this_grid().sync();
        out[I] = other + kept[63 - T];
    }
    assert(kept[T] == in[I]);
}

// One value from many threads

CLEAN(all_raise_a_shared_flag) {
    __shared__ int flag;
    if (T == 0) flag = 0;
    __syncthreads();
    if (in[I] > 5) flag = 1;
    __syncthreads();
    out[I] = flag;
}

CLEAN(all_raise_a_global_flag) {
    if (in[I] > 5) work[0] = 1;
}

CLEAN(all_store_one_value_and_use_it) {
    __shared__ float scale;
    scale = in[blockIdx.x];
    __syncwarp();
    out[I] = scale * in[I];
}

CLEAN(clamped_indices_store_one_vector) {
    const int at = min(I, 63);
    reinterpret_cast<float4*>(out)[at] = reinterpret_cast<const float4*>(in)[at];
}

CLEAN(neighbouring_bytes_of_one_word) {
    __shared__ __align__(4) unsigned char bytes[64];
    bytes[T] = T;
    reinterpret_cast<short*>(out)[I] = T;
    __syncthreads();
    work[I] = reinterpret_cast<int*>(bytes)[T / 4];
}

// Warps

CLEAN(exchange_across_syncwarp) {
    __shared__ float tile[64];
    tile[T] = in[I];
    __syncwarp();
    const float other = tile[T ^ 1];
    __syncwarp();
    tile[T] = other;
    out[I] = tile[T];
}

CLEAN(syncwarp_passes_an_order_on) {
    __shared__ float value;
    if (T == 0) value = in[I];
    if (T < 2) __syncwarp(3);
    if (T == 1 || T == 2) __syncwarp(6);
    if (T == 2) out[I] = value;
}

CLEAN(tiles_of_eight_lanes) {
    __shared__ float tile[64];
    const auto group = cg::tiled_partition<8>(cg::this_thread_block());
    tile[T] = in[I];
    group.sync();
    out[I] = tile[T ^ 7] + group.shfl_down(in[I], 1);
}

CLEAN(warp_reduction_through_shared_memory) {
    __shared__ float sums[64];
    sums[T] = in[I];
    for (int width = 16; width > 0; width /= 2) {
        __syncwarp();
        if (T % 32 < width) sums[T] += sums[T + width];
    }
    if (T % 32 == 0) out[I] = sums[T];
}

CLEAN(block_reduction_by_shuffles) {
    __shared__ float partial[32];
    float sum = in[I];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(ALL, sum, step);
    if (T % 32 == 0) partial[T / 32] = sum;
    __syncthreads();
    if (T >= 32) return;
    sum = T < 2 ? partial[T] : 0;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(ALL, sum, step);
    out[blockIdx.x] = sum;
}

CLEAN(shuffle_from_absent_lanes_is_thrown_away) {
    const unsigned mask = __ballot_sync(ALL, T < 20);
    if (T >= 20) return;
    float sum = in[I];
    for (int step = 16; step > 0; step /= 2) {
        const float other = __shfl_down_sync(mask, sum, step);
        if (T + step < 20) sum += other;
    }
    out[I] = sum;
}

CLEAN(one_atomic_for_a_warp) {
    if (T % 3 != 0) return;
    const auto active = cg::coalesced_threads();
    int first;
    if (active.thread_rank() == 0) first = atomicAdd(work, active.size());
    out[active.shfl(first, 0) + active.thread_rank()] = in[I];
}

// Atomics and fences

CLEAN(shared_histogram) {
    __shared__ int bins[8];
    if (T < 8) bins[T] = 0;
    __syncthreads();
    atomicAdd(bins + int(in[I]) % 8, 1);
    __syncthreads();
    if (T < 8) atomicAdd(work + T, bins[T]);
}

CLEAN(appends_by_ticket) {
    if (in[I] > 9) out[atomicAdd(work, 1)] = in[I];
}

CLEAN(maximum_by_compare_and_swap) {
    int old = *work, assumed;
    do {
        assumed = old;
        old = atomicCAS(work, assumed, __float_as_int(fmaxf(__int_as_float(assumed), in[I])));
    } while (old != assumed);
}

CLEAN(looks_before_an_atomic) {
    if (I % 100 > *work) atomicMax(work, I % 100);
}

CLEAN(last_block_adds_up) {
    __shared__ bool is_last;
    if (T == 0) {
        out[blockIdx.x] = in[I];
        __threadfence();
        is_last = atomicInc(reinterpret_cast<unsigned*>(work), gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && T < 4) atomicAdd(out + 8, out[T]);
    if (is_last && T == 0) *work = 0;
}

CLEAN(every_thread_fences_and_one_counts) {
    __shared__ bool is_last;
    out[I] = in[I];
    __threadfence();
    __syncthreads();
    if (T == 0) is_last = atomicAdd(work, 1) == gridDim.x - 1;
    __syncthreads();
    if (is_last) work[64 + T] = out[T] + out[T + 64] + out[T + 128];
}

CLEAN(last_thread_reads_them_all) {
    out[I] = in[I];
    __threadfence();
    if (atomicAdd(work, 1) != n - 1) return;
    __threadfence();
    for (int k = 0; k < n; ++k) work[1] += out[k];
}

CLEAN(each_block_waits_for_the_one_before) {
    if (T == 0 && blockIdx.x > 0) {
        while (atomicAdd(work + blockIdx.x - 1, 0) == 0) {}
        __threadfence();
    }
    __syncthreads();
    out[I] = in[I] + (blockIdx.x > 0 ? out[63 - T] + out[I - 64] : 0);
    __syncthreads();
    if (T == 0) __threadfence(), atomicExch(work + blockIdx.x, 1);
}

CLEAN(barrier_of_its_own_across_blocks) {
    __shared__ float kept[64];
    kept[T] = out[I] = in[I];
    __syncthreads();
    if (T == 0) {
        __threadfence();
        atomicAdd(work, 1);
        while (atomicAdd(work, 0) < gridDim.x) {}
        __threadfence();
    }
    __syncthreads();
    assert(out[n - 1 - I] == n - 1 - I && kept[63 - T] == in[I ^ 63]);
}

CLEAN(lock_around_a_plain_sum) {
    if (T % 32 != 0) return;
    while (atomicCAS(work, 0, 1) != 0) {}
    __threadfence();
    out[0] += in[I];
    __threadfence();
    atomicExch(work, 0);
}

CLEAN(release_and_acquire) {
    if (I == 0) {
        out[0] = 1;
        asm volatile("st.release.gpu.global.u32 [%0], 1;" ::"l"(work) : "memory");
    } else if (I == 64) {
        for (int flag = 0; flag == 0;) asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(flag) : "l"(work) : "memory");
        out[1] = out[0];
    }
}

CLEAN(waits_for_another_warp) {
    __shared__ int flag;
    __shared__ float value;
    if (T == 0) flag = 0;
    __syncthreads();
    if (T == 32) value = in[I], __threadfence_block(), atomicExch(&flag, 1);
    if (T != 0) return;
    while (atomicAdd(&flag, 0) == 0) {}
    __threadfence_block();
    out[I] = value;
}

// Bounds and alignment

CLEAN(slice_used_to_both_ends) {
    for (int k = I; k < n; k += gridDim.x * blockDim.x) out[n - 1 - k] = in[k];
}

CLEAN(pointers_past_the_end_that_are_not_used) {
    __shared__ float tile[64];
    const float *const next = in + I + n, *const end = &tile[64];
    tile[T] = next < in + n ? *next : end - tile;
    out[I] = tile[T];
}

CLEAN(walks_through_both_dimensions) {
    __shared__ float tile[8][8];
    (&tile[0][0])[T] = in[I];
    __syncthreads();
    out[I] = tile[T % 8][T / 8];
}

CLEAN(dynamic_shared_in_two_types) {
    extern __shared__ float room[];
    int* const counts = reinterpret_cast<int*>(room + 32);
    if (T < 32) room[T] = in[I];
    else counts[T - 32] = T;
    __syncthreads();
    out[I] = room[T % 32] + counts[T % 32];
}

CLEAN(local_arrays_in_loops_and_switches) {
    float sum = 0;
    for (int round = 0; round < 3; ++round) {
        const int steps[] = {1, 2, 3};
        __align__(16) float four[4];
        *reinterpret_cast<float4*>(four) = reinterpret_cast<const float4*>(in)[T];
        switch (steps[round]) {
        case 1:
            float pair[2];
            pair[0] = pair[1] = four[round];
            sum += pair[T % 2];
            break;
        default: sum += four[sizeof steps / sizeof *steps];
        }
    }
    out[I] = sum;
}

__constant__ float factors[4] = {1, 2, 3, 4};
__device__ int visits[256];
CLEAN(globals_within_bounds) {
    out[I] = factors[T % 4] * ++visits[I];
}

CLEAN(memory_from_the_heap) {
    if (T != 0) return;
    float* const room = static_cast<float*>(malloc(16 * sizeof(float)));
    memcpy(room, in, 16 * sizeof(float));
    out[I] = room[15];
    free(room);
}

CLEAN(triples_need_no_alignment) {
    if (I < 80) reinterpret_cast<float3*>(out + 1)[I] = reinterpret_cast<const float3*>(in + 3)[I];
}

// Values that were never set, and are never used

CLEAN(discards_what_is_unset) {
    __shared__ float tile[65];
    tile[T] = in[I];
    __syncthreads();
    const float next = tile[T + 1];
    out[I] = T < 63 ? next : 0;
}

CLEAN(reduces_unset_values_into_unused_places) {
    __shared__ float sums[96];
    sums[T] = in[I];
    for (int width = 32; width > 0; width /= 2) {
        __syncthreads();
        const float sum = sums[T] + sums[T + width];
        __syncthreads();
        sums[T] = sum;
    }
    if (T == 0) out[blockIdx.x] = sums[0];
}

CLEAN(struct_with_padding) {
    struct Entry {
        char tag;
        float value;
    };
    __shared__ Entry entries[64];
    Entry entry;
    entry.tag = 1, entry.value = in[I];
    entries[T].tag = entry.tag, entries[T].value = entry.value;
    __syncthreads();
    if (I < 128) reinterpret_cast<Entry*>(out)[I] = T % 2 ? entries[63 - T] : entry;
}

CLEAN(set_by_the_math_library) {
    __shared__ float wholes[64];
    float sine, cosine;
    int exponent;
    sincosf(in[I], &sine, &cosine);
    const float parts = frexpf(in[I], &exponent) + modff(in[I] / 3, wholes + T);
    out[I] = sine + cosine + parts + exponent + wholes[T];
}

CLEAN(set_and_used_under_one_condition) {
    float value;
    if (T % 2) value = in[I];
    __syncthreads();
    if (T % 2) out[I] = value;
}

// Arithmetic

CLEAN(casts_within_range) {
    work[I] = int(fminf(in[I] * 1e8f, 2e9f)) / 2 + unsigned(in[I] - 0.5f) + __float2int_rn(in[I] * 1e8f) / 4;
}

CLEAN(shifts_within_range) {
    const int count = T % 32 + 1;
    work[I] = (count == 32 ? ALL : (1u << count) - 1) + __popcll(1ull << T) + (-T >> 1);
}

// Asynchronous copies

CLEAN(copies_in_two_stages) {
    __shared__ float tiles[2][64];
    float sum = 0;
    COPY_ASYNC(tiles[0] + T, in + T);
    COMMIT_COPIES();
    for (int part = 0; part < 4; ++part) {
        if (part < 3) COPY_ASYNC(tiles[1 - part % 2] + T, in + 64 * part + 64 + T);
        COMMIT_COPIES();
        AWAIT_COPIES(1);
        __syncthreads();
        sum += tiles[part % 2][63 - T];
        __syncthreads();
    }
    out[I] = sum;
}

CLEAN(a_group_copies_and_waits) {
    __shared__ __align__(16) float tile[64];
    const auto block = cg::this_thread_block();
    cg::memcpy_async(block, tile, in + 64 * blockIdx.x, sizeof tile);
    cg::wait(block);
    out[I] = tile[63 - T];
}
