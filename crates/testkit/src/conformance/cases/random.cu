// cuRAND's generators, from NVIDIA's headers.
#include <curand_kernel.h>

// Each thread draws eight integers from each generator, and then a float. XORWOW's threads skip ahead in one sequence.
__global__ void draw(unsigned long long seed, unsigned* integers, float* uniform) {
    curandStateXORWOW_t xorwow;
    curandStatePhilox4_32_10_t philox;
    curand_init(seed, 0, 1000 * threadIdx.x, &xorwow);
    curand_init(seed, threadIdx.x, 4, &philox);
    for (int i = 0; i < 8; ++i) {
        integers[16 * threadIdx.x + i] = curand(&xorwow);
        integers[16 * threadIdx.x + 8 + i] = curand(&philox);
    }
    uniform[2 * threadIdx.x] = curand_uniform(&xorwow);
    uniform[2 * threadIdx.x + 1] = curand_uniform(&philox);
}
