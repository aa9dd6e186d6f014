// Launches and their errors, the attributes of kernels, and occupancy.

namespace kernsmith::program {

struct Kernels {
    std::mutex mutex;
    std::map<const void*, const void*> by_host_function;
    // What `cudaFuncSetAttribute` has allowed. A kernel is known by the place of its static size, which all files share.
    std::map<const void*, size_t> dynamic_limits;
};

bool add_kernel(const void* host_function, const Kernel& kernel) {
    const Lock lock(the<Kernels>().mutex);
    return the<Kernels>().by_host_function[host_function] = &kernel;
}

static cudaError_t find_kernel(const Kernel*& kernel, const void* host_function) {
    ENTER;
    const Lock lock(the<Kernels>().mutex);
    const auto found = the<Kernels>().by_host_function.find(host_function);
    REQUIRE(found != the<Kernels>().by_host_function.end(), InvalidDeviceFunction);
    kernel = static_cast<const Kernel*>(found->second);
    return cudaSuccess;
}

// Negative if its static shared memory alone is too much.
static long dynamic_limit(const Kernel& kernel) {
    const Lock lock(the<Kernels>().mutex);
    const auto found = the<Kernels>().dynamic_limits.find(kernel.static_shared_bytes);
    return found != the<Kernels>().dynamic_limits.end() ? found->second : default_shared_bytes - *kernel.static_shared_bytes;
}

static u64 blocks_per_processor(const Kernel& kernel, u64 threads, size_t shared_bytes) {
    const cudaDeviceProp& device = the<Properties>();
    if (threads > kernel.most_threads || shared_bytes > size_t(dynamic_limit(kernel))) return 0;
    const u64 by_threads = device.maxThreadsPerMultiProcessor / ((threads + 31) / 32 * 32);
    const u64 by_memory =
        device.sharedMemPerMultiprocessor / (*kernel.static_shared_bytes + shared_bytes + device.reservedSharedMemPerBlock);
    return std::min(std::min(by_threads, by_memory), u64(device.maxBlocksPerMultiProcessor));
}

static bool is_within(dim3 extent, const int* most) {
    return extent.x - 1 < u32(most[0]) && extent.y - 1 < u32(most[1]) && extent.z - 1 < u32(most[2]);
}

static cudaError_t plan_launch(Task& task, const Kernel& kernel, dim3 grid, dim3 block, size_t shared_bytes, void** arguments,
                               bool is_cooperative = false) {
    ENTER;
    const cudaDeviceProp& device = the<Properties>();
    REQUIRE(is_within(grid, device.maxGridSize) && is_within(block, device.maxThreadsDim), InvalidConfiguration);
    REQUIRE(count(block) <= u64(device.maxThreadsPerBlock), InvalidConfiguration);
    REQUIRE(count(block) <= kernel.most_threads, InvalidValue);
    REQUIRE(dynamic_limit(kernel) >= 0 && shared_bytes <= size_t(dynamic_limit(kernel)), InvalidValue);
    REQUIRE(arguments || !kernel.parameter_bytes[0], InvalidValue);
    const u64 resident = device.multiProcessorCount * blocks_per_processor(kernel, count(block), shared_bytes);
    REQUIRE(!is_cooperative || count(grid) <= resident, CooperativeLaunchTooLarge);
    task = [work = Grid(kernel, grid, block, shared_bytes, arguments, is_cooperative)] { run_or_queue(work); };
    return cudaSuccess;
}

static cudaError_t launch(const Kernel& kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream,
                          bool is_cooperative) {
    Task task;
    TRY(plan_launch(task, kernel, grid, block, shared_bytes, arguments, is_cooperative));
    return submit(stream, std::move(task));
}

static thread_local Configuration* newest_configuration;

Configuration::Configuration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
    : grid(grid), block(block), shared_bytes(shared_bytes), stream(stream), outer(newest_configuration) {
    newest_configuration = this;
}

// The threads of a kernel take turns, so theirs may end in any order.
Configuration::~Configuration() {
    Configuration** link = &newest_configuration;
    while (*link && *link != this) link = &(*link)->outer;
    if (*link) *link = outer;
}

void launch_configured(const Kernel& kernel, void** arguments) {
    const Configuration* it = newest_configuration;
    if (it) launch(kernel, it->grid, it->block, arguments, it->shared_bytes, it->stream, false);
    else remember(cudaErrorMissingConfiguration);
}

}  // namespace kernsmith::program

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
    const Kernel* kernel;
    TRY(find_kernel(kernel, function));
    REQUIRE(config, InvalidValue);
    bool is_cooperative = false;
    for (const cudaLaunchAttribute* it = config->attrs; it < config->attrs + config->numAttrs; ++it) {
        is_cooperative |= it->id == cudaLaunchAttributeCooperative && it->val.cooperative;
    }
    return launch(*kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, config->stream, is_cooperative);
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream) {
    const cudaLaunchConfig_t config{grid, block, shared_bytes, stream};
    return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                                        cudaStream_t stream) {
    const Kernel* kernel;
    TRY(find_kernel(kernel, function));
    return launch(*kernel, grid, block, arguments, shared_bytes, stream, true);
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
    const Kernel* kernel;
    TRY(find_kernel(kernel, function));
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    REQUIRE(value >= 0 && value + *kernel->static_shared_bytes <= the<Properties>().sharedMemPerBlockOptin, InvalidValue);
    const Lock lock(the<Kernels>().mutex);
    the<Kernels>().dynamic_limits[kernel->static_shared_bytes] = value;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
    const Kernel* kernel;
    TRY(find_kernel(kernel, function));
    // With 32 registers a thread, they never limit occupancy.
    return give(attributes, cudaFuncAttributes{*kernel->static_shared_bytes, 0, 0, int(kernel->most_threads), 32, 80, 80, 0,
                                               int(dynamic_limit(*kernel)), cudaSharedmemCarveoutDefault});
}

cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
    const Kernel* kernel;
    return find_kernel(kernel, function);
}

cudaError_t cudaFuncSetSharedMemConfig(const void* function, cudaSharedMemConfig) {
    return cudaFuncSetCacheConfig(function, cudaFuncCachePreferNone);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads, size_t shared_bytes) {
    const Kernel* kernel;
    TRY(find_kernel(kernel, function));
    REQUIRE(threads > 0, InvalidValue);
    return give(blocks, blocks_per_processor(*kernel, threads, shared_bytes));
}
