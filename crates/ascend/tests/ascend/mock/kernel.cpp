// A kernel that reports all that it can see, and leaves code of another length in each block.
#ifndef __ASCENDC_REPLAY_CODE__
#error this kernel is only for replay
#endif
using namespace AscendCReplay;

extern "C" __global__ __aicore__ void add_kernel(uint8_t* x, uint8_t* y, uint8_t* z, uint8_t* workspace, uint8_t* tiling) {
    GET_TILING_DATA(data, tiling);
    std::printf("kernel %d of %d ub=%d core=%d ration=%d key=%d args=%zx,%zx,%zx,%zx length=%llu last=%d\n",
                int(block_idx), int(block_num), int(g_ubBase), g_coreType, g_taskRation, g_tilingKey, size_t(x),
                size_t(y), size_t(z), size_t(workspace), (unsigned long long)data.length, int(data.last));
    for (int i = 0; i <= block_idx; ++i) Emit("c");
}
