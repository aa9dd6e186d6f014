// The outline of a kernel: its arguments, and how it gets its tiling.
extern "C" __global__ __aicore__ void scale(__gm__ uint8_t* x, __gm__ uint8_t* y, __gm__ uint8_t* workspace,
                                            __gm__ uint8_t* tiling) {
    GET_TILING_DATA(data, tiling);
}
