// All that passes between a translated file and the runtime, besides CUDA's own calls.
#pragma once

namespace kernsmith::program {

constexpr size_t default_shared_bytes = 48 << 10;

struct Kernel {
    const char* name;
    KernelEntry entry;
    u32 most_threads;
    const size_t* parameter_bytes;  // ends with a zero
    const size_t* static_shared_bytes;
};

// What stands between `<<<` and `>>>`. It lives as a temporary while the kernel's host function is called.
struct Configuration {
    Configuration(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr);
    Configuration(const Configuration&) = delete;
    ~Configuration();

    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
    Configuration* outer;
};

// Launches with this thread's newest configuration.
void launch_configured(const Kernel&, void** arguments);

bool add_kernel(const void* host_function, const Kernel&);
void add_variable(const volatile void* address, size_t bytes);

// Whether the caller is a kernel's code. The answer never changes within a function.
__attribute__((const)) bool is_device();

}  // namespace kernsmith::program
