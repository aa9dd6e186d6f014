// Mentions refused features without using them: asm("exit;"), tex2D(...), wmma::fragment, f<<<1, 1>>>().
#include <mma.h>
#define UNUSED asm("exit;")

__device__ int lane() {
#ifdef __KERNSMITH_CPU__
    return threadIdx.x % 32;
#else
    int lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
#endif
}

__global__ void portable(int* out) {
    asm volatile("" ::: "memory");
    const int texture = sizeof("asm(\"exit;\")"), wmma = 1;
    out[threadIdx.x] = lane() + texture + wmma;
}
