// Each of these has one fault. See suite.cuh.
#include "suite.cuh"

// Races in shared memory

FAULTY(missing_barrier, reads_before_write) {
    __shared__ float tile[64];
    tile[T] = in[I];
    out[I] = tile[63 - T];  // here
}

FAULTY(missing_barrier, overwrites_before_read) {
    __shared__ float tile[64];
    float sum = 0;
    for (int part = 0; part < 4; ++part) {
        tile[T] = in[64 * part + T];
        __syncthreads();
        sum += tile[63 - T];  // here
    }
    out[I] = sum;
}

FAULTY(missing_barrier, race_that_equal_values_hide) {
    __shared__ int tile[64];
    tile[T] = work[I];
    __syncthreads();
    tile[T] = tile[(T + 1) % 64];  // here
    __syncthreads();
    out[I] = tile[T];
}

FAULTY(missing_barrier, reduction_without_barriers) {
    __shared__ float sums[64];
    sums[T] = in[I];
    __syncthreads();
    for (int width = 32; width > 0; width /= 2) {
        if (T < width) sums[T] += sums[T + width];  // here
    }
    if (T == 0) out[blockIdx.x] = sums[0];
}

FAULTY(missing_barrier, unrolled_warp_without_syncwarp) {
    __shared__ float sums[64];
    sums[T] = in[I];
    __syncthreads();
    if (T < 8) sums[T] += sums[T + 8];  // here
    if (T < 4) sums[T] += sums[T + 4];
    if (T < 2) sums[T] += sums[T + 2];
    if (T == 0) out[blockIdx.x] = sums[0] + sums[1];
}

FAULTY(missing_barrier, syncwarp_for_two_warps) {
    __shared__ float tile[64];
    tile[T] = in[I];
    __syncwarp();
    out[I] = tile[T ^ 32];  // here
}

FAULTY(missing_barrier, syncwarp_of_the_wrong_lanes) {
    __shared__ float tile[64];
    tile[T] = in[I];
    __syncwarp(T % 32 < 16 ? 0xffff : 0xffff0000);
    out[I] = tile[T ^ 16];  // here
}

FAULTY(missing_barrier, fence_in_place_of_barrier) {
    __shared__ float first;
    if (T == 0) first = in[I];
    __threadfence_block();
    out[I] = first;  // here
}

FAULTY(missing_barrier, counter_zeroed_late) {
    __shared__ int count;
    if (T == 0) count = 0;
    atomicAdd(&count, 1);  // here
    __syncthreads();
    out[I] = count;
}

FAULTY(missing_barrier, counter_read_early_by_the_last_thread) {
    __shared__ int count;
    if (T == 0) count = 0;
    __syncthreads();
    atomicAdd(&count, 1);
    if (T == 63) out[blockIdx.x] = count;  // here
}

FAULTY(missing_barrier, different_values_to_one_place) {
    __shared__ int winner;
    winner = T;  // here
    __syncthreads();
    out[I] = winner;
}

FAULTY(missing_barrier, race_in_dynamic_shared) {
    extern __shared__ float room[];
    room[T] = in[I];
    out[I] = room[T / 2];  // here
}

FAULTY(missing_barrier, race_on_halves) {
    __shared__ __half tile[64];
    tile[T] = __float2half(in[I]);
    out[I] = __half2float(tile[T ^ 1]);  // here
}

FAULTY(missing_barrier, race_on_vectors) {
    __shared__ float4 tile[64];
    tile[T] = make_float4(in[I], 1, 2, 3);
    out[I] = tile[63 - T].x;  // here
}

FAULTY(lost_update, shared_histogram_without_atomics) {
    __shared__ int bins[8];
    if (T < 8) bins[T] = 0;
    __syncthreads();
    ++bins[int(in[I]) % 8];  // here
    __syncthreads();
    if (T < 8) atomicAdd(work + T, bins[T]);
}

// Races in global memory

FAULTY(lost_update, sum_without_atomics) {
    out[0] += in[I];  // here
}

FAULTY(lost_update, sum_that_zeros_hide) {
    out[0] += work[I];  // here
}

FAULTY(lost_update, sum_beside_an_atomic) {
    atomicAdd(out + 1, 1.f);
    out[0] += 1.f;  // here
}

FAULTY(lost_update, one_thread_of_each_block_adds) {
    if (T == 0) out[0] += in[I] + 1;  // here
}

FAULTY(missing_barrier, global_race_within_a_block) {
    out[I] = in[I];
    if (T == 0) work[blockIdx.x] = out[I + 40];  // here
}

FAULTY(race, reads_the_block_before) {
    const float left = I > 0 ? out[I - 1] : 0;  // here
    __syncthreads();
    out[I] = left + 1;
}

FAULTY(race, reads_the_block_after_and_equal_values_hide_it) {
    const int right = work[(I + 64) % n];  // here
    work[I] = right;
}

FAULTY(race, forgets_the_block_index) {
    out[T] = in[I];  // here
}

FAULTY(race, total_zeroed_inside_the_kernel) {
    if (I == 0) out[0] = 0;
    __syncthreads();
    atomicAdd(out, in[I]);  // here
}

FAULTY(race, last_block_without_a_fence) {
    __shared__ bool is_last;
    if (T == 0) {
        out[blockIdx.x] = in[I];
        is_last = atomicAdd(work, 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last && T < 4) out[8 + T] = out[T];  // here
}

FAULTY(race, fence_before_the_write) {
    if (T != 0) return;
    __threadfence();
    out[blockIdx.x] = in[I];
    if (atomicAdd(work, 1) == gridDim.x - 1) out[8] = out[0];  // here
}

FAULTY(race, fence_of_only_the_block) {
    if (T != 0) return;
    out[blockIdx.x] = in[I];
    __threadfence_block();
    if (atomicAdd(work, 1) == gridDim.x - 1) out[8] = out[0];  // here
}

FAULTY(race, flag_of_another_block) {
    if (T != 0) return;
    out[blockIdx.x] = in[I];
    __threadfence();
    atomicExch(work + blockIdx.x, 1);
    if (blockIdx.x == 3) {
        while (atomicAdd(work + 2, 0) == 0) {}
        out[8] = out[1];  // here
    }
}

FAULTY(race, grid_sync_left_out_of_a_round) {
    out[I] = in[I];
    cg::this_grid().sync();
    const float other = out[(I + 64) % n];  // here
    out[I] = other + 1;
}

// Overruns

FAULTY(out_of_bounds, guard_is_one_too_wide) {
    if (I + 1 <= n) out[I + 1] = in[I];  // here
}

FAULTY(out_of_bounds, reads_before_the_start) {
    out[I] = in[I] - in[I - 1];  // here
}

FAULTY(out_of_bounds, overread_that_changes_nothing) {
    __shared__ float tile[128];
    for (int row = 0; row < 2; ++row) tile[64 * row + T] = in[I + 64 * row];  // here
    __syncthreads();
    out[I] = tile[63 - T];
}

FAULTY(out_of_bounds, vector_past_the_end) {
    if (I * 4 <= n) out[I] = reinterpret_cast<const float4*>(in)[I].w;  // here
}

FAULTY(out_of_bounds, wild_index) {
    out[size_t(I) << 22] = 1;  // here
}

FAULTY(out_of_bounds, null_pointer) {
    *reinterpret_cast<float*>(size_t(work[I])) = 1;  // here
}

FAULTY(out_of_bounds, slice_overrun) {
    work[I] = in[I + 1];  // here
}

FAULTY(out_of_bounds, slice_underrun) {
    out[I - 1] = 1;  // here
}

FAULTY(out_of_bounds, shared_overrun_into_another_array) {
    __shared__ float first[64], second[64];
    first[T] = second[T] = in[I];
    __syncthreads();
    out[I] = first[T + 1] + second[T];  // here
}

FAULTY(out_of_bounds, shared_overrun_through_a_pointer) {
    __shared__ float tile[64];
    float* const row = tile + 32 * (T / 32);
    row[T] = in[I];  // here
    __syncthreads();
    out[I] = tile[T % 32];
}

FAULTY(out_of_bounds, column_past_its_row) {
    __shared__ float tile[9][8];
    tile[T / 8][T % 8] = tile[8][T % 8] = 1;
    __syncthreads();
    out[I] = tile[T / 8][T % 8 + 1];  // here
}

FAULTY(out_of_bounds, dynamic_shared_too_small) {
    extern __shared__ float room[];
    room[T + 1] = in[I];  // here
}

FAULTY(out_of_bounds, local_overrun) {
    float window[4];
    for (int k = 0; k <= n / 64; ++k) window[k] = in[k];  // here
    out[I] = window[T % 4];
}

FAULTY(out_of_bounds, overrun_of_sums_in_registers) {
    float sums[2][2] = {};
    for (int k = 0; k < n; ++k) sums[k / 100][k % 2] += in[k];  // here
    out[I] = sums[T % 2][0];
}

FAULTY(out_of_bounds, local_overrun_in_a_function) {
    const auto sum = [](const float* values, int count) {
        float sum = 0;
        for (int k = 0; k < count; ++k) sum += values[k];  // here
        return sum;
    };
    float pair[2] = {in[I], 1};
    out[I] = sum(pair, n / 64);
}

__device__ float first_table[64], second_table[64];
FAULTY(out_of_bounds, global_overrun) {
    const float* const table = first_table;
    out[I] = table[T + 1] + second_table[T];  // here
}

__constant__ float weights[4] = {1, 2, 3, 4};
FAULTY(out_of_bounds, constant_overrun) {
    out[I] = weights[T % 5];  // here
}

// Alignment

FAULTY(misaligned, vector_load_off_by_one) {
    const float4 four = *reinterpret_cast<const float4*>(in + n / 256);  // here
    out[I] = four.x + four.y + four.z + four.w;
}

FAULTY(misaligned, vector_store_off_by_two) {
    if (I == 0) *reinterpret_cast<float4*>(out + n / 128) = make_float4(1, 2, 3, 4);  // here
}

FAULTY(misaligned, double_after_an_odd_count_of_floats) {
    extern __shared__ float room[];
    double* const total = reinterpret_cast<double*>(room + n / 256);
    if (T == 0) *total = 1;  // here
    __syncthreads();
    out[I] = *total;
}

// Values that were never set

FAULTY(uninitialized_read, halo_never_loaded) {
    __shared__ float tile[65];
    tile[T] = in[I];
    __syncthreads();
    out[I] = fminf(in[I], tile[T + 1]);  // here
}

FAULTY(uninitialized_read, padding_times_zero) {
    __shared__ float tile[64];
    if (T < 60) tile[T] = in[I];
    __syncthreads();
    out[I] = tile[T] * (T < 60 ? 1.f : 0.f);  // here
}

FAULTY(uninitialized_read, bins_never_zeroed) {
    __shared__ int bins[8];
    atomicAdd(bins + T % 8, 1);  // here
    __syncthreads();
    if (T < 8) work[8 * blockIdx.x + T] = bins[T];
}

FAULTY(uninitialized_read, only_the_first_block_sets_it) {
    __shared__ float scale;
    if (I == 0) scale = 2;
    __syncthreads();
    out[I] = scale;  // here
}

FAULTY(uninitialized_read, sum_never_zeroed) {
    float sum;
    for (int k = 0; k < n / 64; ++k) sum += in[k];  // here
    out[I] = sum;
}

FAULTY(uninitialized_read, set_on_one_branch) {
    int best;
    if (in[I] > 3) best = T;
    work[I] = best;  // here
}

FAULTY(uninitialized_read, local_array_half_filled) {
    float parts[4];
    for (int k = 0; k < n / 128; ++k) parts[k] = in[k];
    out[I] = fmaxf(parts[T % 4], 0);  // here
}

// Barriers and warps

FAULTY(divergent_barrier, barrier_on_both_branches) {
    __shared__ float tile[64];
    tile[T] = in[I];
    if (T < 32) {
        __syncthreads();
        out[I] = tile[63 - T];
    } else {
        __syncthreads();  // here
        out[I] = -tile[63 - T];
    }
}

FAULTY(divergent_barrier, barrier_that_some_go_round) {
    __shared__ float tile[32];
    float value = 0;
    if (T < 32) {
        tile[T] = in[I];
        __syncthreads();  // here
        value = tile[31 - T];
    }
    out[I] = value;
}

FAULTY(divergent_barrier, barrier_in_a_loop_of_uneven_length) {
    float sum = 0;
    for (int k = T; k < 96; k += 64) {
        sum += in[k];
        __syncthreads();
    }
    __syncthreads();  // here
    out[I] = sum;
}

FAULTY(absent_lane, shuffle_from_lanes_that_left) {
    if (T >= 20) return;
    float sum = in[I];
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(ALL, sum, step);  // here
    if (T == 0) out[blockIdx.x] = sum;
}

FAULTY(absent_lane, shuffle_from_outside_the_mask) {
    if (T % 32 < 16) out[I] = __shfl_sync(0xffff, in[I], 20);  // here
}

// Arithmetic

FAULTY(cast_out_of_range, float_too_large_for_int) {
    work[I] = int(in[I] * 1e8f);  // here
}

FAULTY(cast_out_of_range, negative_to_unsigned) {
    work[I] = unsigned(in[I] - 2);  // here
}

FAULTY(cast_out_of_range, nan_to_int) {
    work[I] = int(in[I] / in[I]);  // here
}

FAULTY(shift_too_wide, mask_of_all_32_lanes) {
    work[I] = (1u << (T % 32 + 1)) - 1;  // here
}

FAULTY(shift_too_wide, bit_of_a_long_from_an_int) {
    const unsigned long long bit = 1 << T;  // here
    work[I] = __popcll(bit);
}

FAULTY(failure, divides_by_zero) {
    work[I] = n / T;  // here
}

// Asynchronous copies

FAULTY(unfinished_copy, copy_never_awaited) {
    __shared__ float tile[64];
    COPY_ASYNC(tile + T, in + I);
    COMMIT_COPIES();
    __syncthreads();
    out[I] = tile[T];  // here
}

FAULTY(unfinished_copy, copy_never_committed) {
    __shared__ float tile[64];
    COPY_ASYNC(tile + T, in + I);
    AWAIT_COPIES(0);
    out[I] = tile[T];  // here
}

FAULTY(unfinished_copy, awaits_one_group_too_few) {
    __shared__ float tiles[2][64];
    for (int stage = 0; stage < 2; ++stage) {
        COPY_ASYNC(tiles[stage] + T, in + I);
        COMMIT_COPIES();
    }
    AWAIT_COPIES(1);
    out[I] = tiles[1][T];  // here
}

FAULTY(missing_barrier, awaits_only_its_own_copy) {
    __shared__ float tile[64];
    COPY_ASYNC(tile + T, in + I);
    COMMIT_COPIES();
    __syncthreads();
    AWAIT_COPIES(0);
    out[I] = tile[T & 32];  // here
}
