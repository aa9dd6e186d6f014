// Copying and filling memory, in up to three dimensions, and the variables of the device.

namespace kernsmith::program {

// One side of a copy: rows that are `pitch` bytes apart, in layers of `height` rows.
struct Rows {
    const void* start;
    size_t pitch, height;

    char* row(size_t y, size_t z) const { return static_cast<char*>(const_cast<void*>(start)) + (z * height + y) * pitch; }

    // Memory that the runtime does not know is the host's, and may have any size.
    cudaError_t check(cudaExtent extent, bool is_on_device) const {
        REQUIRE(extent.width <= pitch, InvalidPitchValue);
        const Region region = the<Regions>().around(start);
        const unsigned __int128 rows = (unsigned __int128)(extent.depth - 1) * height + extent.height - 1;
        const unsigned __int128 bytes = rows * pitch + extent.width;
        REQUIRE(start && (rows | bytes) >> 63 == 0 && extent.height <= height, InvalidValue);
        REQUIRE(region.kind == Kind::unknown ? !is_on_device : region.holds(start, bytes), InvalidValue);
        return cudaSuccess;
    }
};

static Rows rows_at(cudaPitchedPtr whole, cudaPos place) {
    return {Rows{whole.ptr, whole.pitch, whole.ysize}.row(place.y, place.z) + place.x, whole.pitch, whole.ysize};
}

static bool is_empty(cudaExtent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

// These make a task, which does nothing if the extent is empty.
static cudaError_t plan_copy(Task& task, Rows to, Rows from, cudaExtent extent, cudaMemcpyKind kind) {
    REQUIRE(unsigned(kind) <= cudaMemcpyDefault, InvalidMemcpyDirection);
    if (is_empty(extent)) return task = [] {}, cudaSuccess;
    // A kernel may copy any memory that it can reach.
    TRY(to.check(extent, !is_device() && (kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice)));
    TRY(from.check(extent, !is_device() && (kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice)));
    task = [=] {
        for (size_t z = 0; z < extent.depth; ++z) {
            for (size_t y = 0; y < extent.height; ++y) memmove(to.row(y, z), from.row(y, z), extent.width);
        }
    };
    return cudaSuccess;
}

static cudaError_t plan_copy(Task& task, const cudaMemcpy3DParms* copy) {
    REQUIRE(copy && !copy->dstArray && !copy->srcArray, InvalidValue);
    return plan_copy(task, rows_at(copy->dstPtr, copy->dstPos), rows_at(copy->srcPtr, copy->srcPos), copy->extent, copy->kind);
}

// `value` has `size` bytes.
static cudaError_t plan_fill(Task& task, Rows to, cudaExtent extent, unsigned value, size_t size = 1) {
    if (is_empty(extent)) return task = [] {}, cudaSuccess;
    TRY(to.check(extent, !is_device()));
    task = [=] {
        for (size_t z = 0; z < extent.depth; ++z) {
            for (size_t y = 0; y < extent.height; ++y) {
                if (size == 1) memset(to.row(y, z), value, extent.width);
                else for (size_t x = 0; x < extent.width; x += size) memcpy(to.row(y, z) + x, &value, size);
            }
        }
    };
    return cudaSuccess;
}

static cudaError_t find_symbol(Region& region, const void* symbol, size_t offset = 0, size_t bytes = 0) {
    region = the<Regions>().around(symbol);
    REQUIRE(region.kind == Kind::variable && region.start == symbol, InvalidSymbol);
    REQUIRE(region.holds(region.start + offset, bytes), InvalidValue);
    return cudaSuccess;
}

}  // namespace kernsmith::program

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
    Task task;
    TRY(plan_copy(task, {to, to_pitch, height}, {from, from_pitch, height}, {width, height, 1}, kind));
    return submit(stream, std::move(task));
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* copy, cudaStream_t stream) {
    Task task;
    TRY(plan_copy(task, copy));
    return submit(stream, std::move(task));
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes, cudaStream_t stream) {
    REQUIRE(to_device == 0 && from_device == 0, InvalidDevice);
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
    Task task;
    TRY(plan_fill(task, rows_at(to, {}), extent, value));
    return submit(stream, std::move(task));
}

cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
    return cudaMemset3DAsync({to, pitch, width, height}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
    return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                    cudaStream_t stream) {
    Region region;
    TRY(find_symbol(region, symbol, offset, bytes));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, InvalidMemcpyDirection);
    return cudaMemcpyAsync(const_cast<char*>(region.start) + offset, from, bytes, kind, stream);
}

cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
    Region region;
    TRY(find_symbol(region, symbol, offset, bytes));
    REQUIRE(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, InvalidMemcpyDirection);
    return cudaMemcpyAsync(to, region.start + offset, bytes, kind, stream);
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
    Region region;
    TRY(find_symbol(region, symbol));
    return give(address, const_cast<char*>(region.start));
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
    Region region;
    TRY(find_symbol(region, symbol));
    return give(bytes, region.bytes);
}

// The forms without a stream use the default one.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) { return cudaMemcpyAsync(to, from, bytes, kind); }
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, cudaMemcpyKind kind) {
    return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind);
}
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* copy) { return cudaMemcpy3DAsync(copy); }
cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
    return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes);
}
cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemsetAsync(to, value, bytes); }
cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
    return cudaMemset2DAsync(to, pitch, value, width, height);
}
cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) { return cudaMemset3DAsync(to, value, extent); }
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
    return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind);
}
