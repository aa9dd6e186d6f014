// A file that nvcc would hand to the host's compiler.
#include "parts.h"

#ifdef __CUDACC__
#error this is not CUDA
#endif

int main(int count, char** arguments) {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    EXPECT(device.warpSize == 32 && dim3(2).y == 1 && make_float2(1, 2).y == 2);
    try_launches();
    try_runtime();
    OK(cudaGetLastError());
    for (int i = 1; i < count; ++i) printf("[%s]", arguments[i]);
    printf(" %d, %d failures\n", ANSWER, failures);
    return 7;
}
