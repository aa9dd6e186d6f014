// Grid-stride loops. Each adds i + 1 to element i, so a step that is lost or taken twice shows.
__global__ void plain(int* out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] += i + 1;
}

template <class T>
__global__ void named(T* __restrict__ out, const int n) {
    const long long first = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    const size_t stride = (size_t)blockDim.x * gridDim.x;
    for (long long i = first; i < n; i += stride) {
        T value = out[i];
        value += i;
        out[i] = value + 1;
    }
}

// Its body looks plain, but an operator waits for the other threads.
struct Waiting {
    int value;
    __device__ void operator+=(int amount) {
        __nanosleep(0);
        value += amount;
    }
};

__global__ void of_a_class(Waiting* out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] += i + 1;
}

// The same name and limit as a loop above, but no loop.
namespace once {
__global__ void plain(int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += i + 1;
}
}  // namespace once
