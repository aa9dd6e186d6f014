// CUB's warp and block primitives, from NVIDIA's headers.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

struct Larger {
    template <class T> __device__ T operator()(T a, T b) const { return a > b ? a : b; }
};

// 96 threads, with two values each.
__global__ void cub_primitives(const int* in, int* scanned, int* sorted, float* of_warps, double* totals) {
    using Load = cub::BlockLoad<int, 96, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<int, 96, 2, cub::BLOCK_STORE_VECTORIZE>;
    using Scan = cub::BlockScan<int, 96>;
    using Sort = cub::BlockRadixSort<int, 96, 2>;
    using Sum = cub::BlockReduce<double, 96>;
    using Most = cub::BlockReduce<int, 96, cub::BLOCK_REDUCE_RAKING>;
    __shared__ union {
        Load::TempStorage load;
        Store::TempStorage store;
        Scan::TempStorage scan;
        Sort::TempStorage sort;
        Sum::TempStorage sum;
        Most::TempStorage most;
    } shared;
    int values[2], sums[2];
    Load(shared.load).Load(in, values);
    __syncthreads();
    Scan(shared.scan).ExclusiveSum(values, sums);
    __syncthreads();
    Store(shared.store).Store(scanned, sums);
    __syncthreads();
    const double sum = Sum(shared.sum).Sum(double(values[0]), 70);
    __syncthreads();
    const int most = Most(shared.most).Reduce(values, Larger());
    if (threadIdx.x == 0) totals[0] = sum, totals[1] = most;
    __syncthreads();

    __shared__ cub::WarpScan<float>::TempStorage of_scans[3];
    __shared__ cub::WarpReduce<int, 8>::TempStorage of_eights[12];
    cub::WarpScan<float>(of_scans[threadIdx.x / 32]).InclusiveSum(values[0], of_warps[threadIdx.x]);
    const int eight = cub::WarpReduce<int, 8>(of_eights[threadIdx.x / 8]).Sum(values[1]);
    if (threadIdx.x % 8 == 0) of_warps[96 + threadIdx.x / 8] = eight;

    Sort(shared.sort).Sort(values);
    cub::StoreDirectBlocked(threadIdx.x, sorted, values);
}
