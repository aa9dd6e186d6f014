// Cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__global__ void tile_reduce(const int* in, int* total, int* peaks) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    const int value = in[cg::this_grid().thread_rank()];
    const int sum = cg::reduce(warp, value, cg::plus<int>());
    const int peak = cg::reduce(warp, value, cg::greater<int>());
    if (warp.thread_rank() == 5) {
        atomicAdd(total, sum);
        peaks[block.group_index().x * warp.meta_group_size() + warp.meta_group_rank()] = peak;
    }
}

__global__ void small_tiles(const int* in, int* out) {
    auto tile = cg::tiled_partition<8>(cg::tiled_partition<32>(cg::this_thread_block()));
    const int value = in[threadIdx.x];
    out += 6 * threadIdx.x;
    out[0] = tile.shfl(value, 6);
    out[1] = tile.shfl_down(value, 3);
    out[2] = tile.ballot(value > 0);
    out[3] = cg::inclusive_scan(tile, value);
    out[4] = cg::exclusive_scan(tile, value, cg::plus<int>());
    out[5] = tile.meta_group_rank() * 100 + tile.size() * 10 + tile.thread_rank();
}

// Works for a group of any kind.
__device__ int group_sum(cg::thread_group group, int* workspace, int value) {
    const int rank = group.thread_rank();
    for (int half = group.size() / 2; half > 0; half /= 2) {
        workspace[rank] = value;
        group.sync();
        if (rank < half) value += workspace[rank + half];
        cg::sync(group);
    }
    return value;
}

__global__ void generic_groups(const int* in, int* of_block, int* of_tiles) {
    __shared__ int workspace[64];
    const cg::thread_block block = cg::this_thread_block();
    const int rank = block.thread_rank(), value = in[rank];
    const int whole = group_sum(block, workspace, value);
    if (rank == 0) *of_block = whole;
    const cg::thread_group tile = cg::tiled_partition(block, 16);
    const int part = group_sum(tile, workspace + rank / 16 * 16, value);
    if (tile.thread_rank() == 0) of_tiles[rank / 16] = part;
}

__global__ void coalesced_append(const int* in, int* out, int* count) {
    const int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    if (value % 3 == 0) {
        cg::coalesced_group active = cg::coalesced_threads();
        int first = 0;
        if (active.thread_rank() == 0) first = atomicAdd(count, active.size());
        out[active.shfl(first, 0) + active.thread_rank()] = value;
    }
}
