// A whole program, as people write them for nvcc.
#include <cublas_v2.h>
#include <iostream>
#include <torch/extension.h>
#include <vector>

#include "checks.h"

using namespace std;
using namespace some_library;

#define BOTH __host__ __device__
#define DEFINE_FILL(name, value)                                 \
    __global__ void fill_##name(int* y) { y[0] = value; }        \
    void launch_##name(int* y) { fill_##name<<<1, 1>>>(y); }
#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)

static std::vector<float> timings;
const std::string weight = "also the name of a parameter";
constexpr int twice(int n) { return 2 * n; }
constexpr int TILE = twice(8);
const int ROWS = 3;

struct Scale {
    Scale(const std::string& text) : factor(stoi(text)) {}
    BOTH Scale(int factor) : factor(factor) {}
    void print() const;
    __device__ int apply(int x) const;
    int factor;
};
void Scale::print() const { cout << factor << endl; }
__device__ int Scale::apply(int x) const { return factor * x; }

class Timer {
    std::chrono::steady_clock::time_point start;
};

template <class T> struct Code { static constexpr int value = 1; };
template <> struct Code<float> { static constexpr int value = 2; };
BOTH int kind(int) { return 10; }
BOTH int kind(float) { return 20; }

DEFINE_FILL(seven, 7)

__device__ int weigh(int weight) { return Scale(weight).apply(TILE); }
__global__ void plain(int* y) { y[0] = weigh(3) + kind(1.0f) + square(2); }

namespace tiles {
template <int Rows, bool Wide> __global__ void tiled(int* y) {
    static_assert(Rows < 100, "the host never launches this");
    y[0] = Wide ? 10 * Rows : Rows;
}
}  // namespace tiles
template <class T, int Bias = 0> __global__ void coded(int* y, const T*) { y[0] = Code<T>::value + Bias; }

template <int Rows> void run_tiled(int* y) {
    constexpr int doubled = 2 * Rows;
    if constexpr (doubled < 100) {
        tiles::tiled<doubled, (Rows > 4)><<<1, 1>>>(y);
    } else {
        tiles::tiled<1, false><<<1, 1>>>(y);
    }
}

template <class T> void run_coded(int* y, T* x) { LAUNCH(coded, y, x); }

#if 0
int main() { {
#else
int main(int argc, char** argv) {
#endif
    int* y;
    float *x, *z;
    CHECK(cudaMalloc(&y, 4));
#pragma omp parallel for
    for (int i = 0; i < argc; ++i) plain<<<1, 1>>>(y);
    run_tiled<ROWS>(y);
    run_tiled<5>(y);
    run_tiled<64>(y);
    run_coded(y, z);
    coded<char, ROWS + 1><<<1, 1>>>(y, nullptr);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("seven", &launch_seven); }
