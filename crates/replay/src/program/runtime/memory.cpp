// Memory of each kind. All of it is the host's, and a table tells which kind an address is.

namespace kernsmith::program {

enum class Kind { unknown, device, managed, variable, pinned, registered };

struct Region {
    Kind kind;
    const char* start;
    size_t bytes;

    bool holds(const void* address, size_t length) const {
        const size_t offset = static_cast<const char*>(address) - start;
        return offset <= bytes && length <= bytes - offset;
    }
};

struct Regions {
    std::mutex mutex;
    std::map<const char*, Region> by_start;
    size_t device_bytes;

    Region around(const void* address) {
        const Lock lock(mutex);
        auto after = by_start.upper_bound(static_cast<const char*>(address));
        return after != by_start.begin() && (--after)->second.holds(address, 1) ? after->second : Region{};
    }
    void add(Kind kind, const void* start, size_t bytes) {
        const Lock lock(mutex);
        by_start[static_cast<const char*>(start)] = {kind, static_cast<const char*>(start), bytes};
        if (kind == Kind::device) device_bytes += bytes;
    }
    // Whether a region of this kind started there.
    bool remove(Kind kind, const void* start) {
        const Lock lock(mutex);
        const auto found = by_start.find(static_cast<const char*>(start));
        if (found == by_start.end() || found->second.kind != kind) return false;
        if (kind == Kind::device) device_bytes -= found->second.bytes;
        return by_start.erase(found), true;
    }
};

void add_variable(const volatile void* address, size_t bytes) {
    the<Regions>().add(Kind::variable, const_cast<const void*>(address), bytes);
}

static size_t free_bytes() {
    const Lock lock(the<Regions>().mutex);
    return the<Properties>().totalGlobalMem - the<Regions>().device_bytes;
}

// The arguments and the place of the call that this thread is about to make, in a checked program.
static thread_local struct {
    const char *arguments, *file;
    int line;
} next_call;

cudaError_t (*note_call(const char* arguments, const char* file, int line))(cudaError_t) {
    next_call = {arguments, file, line};
    return [](cudaError_t error) { return next_call = {}, error; };
}

// Findings call the memory of `cudaMalloc((void**)&x, n)` by the name `x`.
static void* allocate_watched(size_t bytes) {
    char name[400] = "an allocation";
    const char* const pointer = next_call.arguments ? next_call.arguments + strcspn(next_call.arguments, "&,") : "";
    if (*pointer == '&') {
        const char* const start = pointer + 1 + strspn(pointer + 1, "( ");
        snprintf(name, sizeof name, "`%.*s` (allocated at %s:%d)", int(strcspn(start, ",)")), start, next_call.file, next_call.line);
    } else if (next_call.file) {
        snprintf(name, sizeof name, "the allocation made at %s:%d", next_call.file, next_call.line);
    }
    return kernsmith_replay::allocate_region(bytes, name);
}

// What `calloc` gave for each allocation.
using Blocks = std::map<const void*, const void*>;

// A GPU's fresh memory is mostly zero, and a small overrun mostly harmless. Programs that rely on either still run.
static void* allocate_region(size_t bytes) {
    if (is_checked()) return allocate_watched(bytes);
    const size_t margin = bytes < 64 << 10 ? 512 : 64 << 10;
    char* const block = static_cast<char*>(calloc(bytes + 2 * margin + 256, 1));
    if (!block) return nullptr;
    char* const start = block + margin + -reinterpret_cast<size_t>(block) % 256;
    the<Blocks>()[start] = block;
    return start;
}

static void free_region(void* start) {
    if (is_checked()) kernsmith_replay::free_region(start);
    else free(const_cast<void*>(the<Blocks>().extract(start).mapped()));
}

static cudaError_t allocate(void** pointer, size_t bytes, Kind kind) {
    TRY(give(pointer, nullptr));
    if (bytes == 0) return cudaSuccess;
    REQUIRE(bytes <= free_bytes(), MemoryAllocation);
    const DeviceLock lock;
    REQUIRE(*pointer = allocate_region(bytes), MemoryAllocation);
    the<Regions>().add(kind, *pointer, bytes);
    return cudaSuccess;
}

static bool release(void* pointer, Kind kind) {
    const DeviceLock lock;
    if (!the<Regions>().remove(kind, pointer)) return false;
    kind == Kind::registered ? kernsmith_replay::remove_region(pointer) : free_region(pointer);
    return true;
}

static cudaError_t check_managed(const void* start, size_t bytes) {
    const Region region = the<Regions>().around(start);
    REQUIRE((region.kind == Kind::managed || region.kind == Kind::variable) && region.holds(start, bytes), InvalidValue);
    return accept();
}

}  // namespace kernsmith::program

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate(pointer, bytes, Kind::device); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) { return allocate(pointer, bytes, Kind::managed); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes, unsigned) { return allocate(pointer, bytes, Kind::pinned); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) { return allocate(pointer, bytes, Kind::pinned); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
    size_t bytes;
    TRY(give(pitch, (width + 511) / 512 * 512));
    REQUIRE(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &bytes), MemoryAllocation);
    return allocate(pointer, bytes, Kind::device);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pointer, cudaExtent extent) {
    size_t rows;
    TRY(give(pointer, cudaPitchedPtr{nullptr, 0, extent.width, extent.height}));
    REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), MemoryAllocation);
    return cudaMallocPitch(&pointer->ptr, &pointer->pitch, extent.width, rows);
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
    TRY(check_stream(stream));
    return allocate(pointer, bytes, Kind::device);
}

cudaError_t cudaFree(void* pointer) {
    ENTER;
    REQUIRE(!pointer || release(pointer, Kind::device) || release(pointer, Kind::managed), InvalidValue);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void* pointer) {
    ENTER;
    REQUIRE(!pointer || release(pointer, Kind::pinned), InvalidValue);
    return cudaSuccess;
}

// A graph may be launched again, so it keeps its memory.
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
    TRY(check_stream(stream));
    return is_capturing(stream) ? cudaSuccess : cudaFree(pointer);
}

cudaError_t cudaHostRegister(void* start, size_t bytes, unsigned) {
    ENTER;
    REQUIRE(start && bytes, InvalidValue);
    for (const char* end : {static_cast<char*>(start), static_cast<char*>(start) + bytes - 1}) {
        REQUIRE(the<Regions>().around(end).kind == Kind::unknown, HostMemoryAlreadyRegistered);
    }
    const DeviceLock lock;
    the<Regions>().add(Kind::registered, start, bytes);
    kernsmith_replay::add_region(start, bytes, "registered host memory");
    return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* start) {
    ENTER;
    REQUIRE(release(start, Kind::registered), HostMemoryNotRegistered);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void** pointer, void* host, unsigned flags) {
    REQUIRE(the<Regions>().around(host).kind >= Kind::pinned && flags == 0, InvalidValue);
    return give(pointer, host);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
    void* const address = const_cast<void*>(pointer);
    switch (the<Regions>().around(pointer).kind) {
    case Kind::unknown: return give(attributes, cudaPointerAttributes{cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address});
    case Kind::device:
    case Kind::variable: return give(attributes, cudaPointerAttributes{cudaMemoryTypeDevice, 0, address, nullptr});
    case Kind::managed: return give(attributes, cudaPointerAttributes{cudaMemoryTypeManaged, 0, address, address});
    default: return give(attributes, cudaPointerAttributes{cudaMemoryTypeHost, 0, address, address});
    }
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
    if (free) *free = free_bytes();
    if (total) *total = the<Properties>().totalGlobalMem;
    return accept();
}

cudaError_t cudaMemPrefetchAsync(const void* start, size_t bytes, int device, cudaStream_t stream) {
    REQUIRE(device == 0 || device == cudaCpuDeviceId, InvalidDevice);
    TRY(check_stream(stream));
    return check_managed(start, bytes);
}

cudaError_t cudaMemAdvise(const void* start, size_t bytes, cudaMemoryAdvise, int) { return check_managed(start, bytes); }

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void* start, size_t bytes, unsigned) {
    TRY(check_stream(stream));
    return check_managed(start, bytes);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int device) {
    TRY(cudaSetDevice(device));
    return give(pool, reinterpret_cast<cudaMemPool_t>(&the<Regions>()));
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return accept(); }

cudaError_t cudaDeviceReset() {
    std::unique_lock lock(the<Regions>().mutex);
    const auto regions = the<Regions>().by_start;
    lock.unlock();
    for (const auto& [start, region] : regions) {
        if (region.kind != Kind::variable) release(const_cast<char*>(start), region.kind);
    }
    return kernel_error = last_error = cudaSuccess;
}
cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
