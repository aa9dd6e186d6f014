// The one device: its properties, flags and limits.

#include <unistd.h>

namespace kernsmith::program {

// Programs size their grids by the number of multiprocessors. It is fixed, so that results are the same on any machine.
struct Properties : cudaDeviceProp {
    Properties() : cudaDeviceProp{"kernsmith CPU"} {
        major = 8, minor = 0, multiProcessorCount = 8, warpSize = 32, singleToDoublePrecisionPerfRatio = 2;
        clockRate = memoryClockRate = 1000000, memoryBusWidth = 128, l2CacheSize = 4 << 20;
        maxThreadsPerBlock = maxThreadsDim[0] = maxThreadsDim[1] = 1024, maxThreadsDim[2] = 64;
        maxGridSize[0] = memPitch = INT_MAX, maxGridSize[1] = maxGridSize[2] = 65535;
        maxThreadsPerMultiProcessor = 2048, maxBlocksPerMultiProcessor = 32, regsPerBlock = regsPerMultiprocessor = 65536;
        sharedMemPerBlock = default_shared_bytes, sharedMemPerBlockOptin = 227 << 10;
        reservedSharedMemPerBlock = 1 << 10, sharedMemPerMultiprocessor = 228 << 10;
        totalGlobalMem = size_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE), totalConstMem = 64 << 10;
        textureAlignment = surfaceAlignment = 512, texturePitchAlignment = 32;
        persistingL2CacheMaxSize = l2CacheSize / 2, accessPolicyMaxWindowSize = 128 << 20;
        globalL1CacheSupported = localL1CacheSupported = canMapHostMemory = unifiedAddressing = managedMemory = 1;
        concurrentManagedAccess = hostRegisterSupported = canUseHostPointerForRegisteredMem = memoryPoolsSupported = 1;
        deviceOverlap = asyncEngineCount = concurrentKernels = streamPrioritiesSupported = cooperativeLaunch = 1;
    }
};

static unsigned device_flags;
static size_t limits[] = {1 << 10, 1 << 20, 8 << 20, 2, 2048, 64, 0};

}  // namespace kernsmith::program

cudaError_t cudaSetDevice(int device) {
    REQUIRE(device == 0, InvalidDevice);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp*) { return give(device, 0); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    TRY(cudaSetDevice(device));
    return give(properties, the<Properties>());
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    TRY(cudaSetDevice(device));
#define ATTRIBUTE(name, number, field) if (attribute == number) return give(value, the<Properties>().field);
    KERNSMITH_ATTRIBUTES(ATTRIBUTE)
    return remember(cudaErrorInvalidValue);
}

cudaError_t cudaSetDeviceFlags(unsigned flags) { return give(&device_flags, flags); }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return give(flags, device_flags); }

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
    REQUIRE(size_t(limit) < std::size(limits), UnsupportedLimit);
    return give(limits + limit, value);
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
    REQUIRE(size_t(limit) < std::size(limits), UnsupportedLimit);
    return give(value, limits[limit]);
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
    REQUIRE(device == 0 && peer == 0, InvalidDevice);
    return give(can, 0);
}

// No device is its own peer.
cudaError_t cudaDeviceEnablePeerAccess(int, unsigned) { return remember(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceDisablePeerAccess(int) { return remember(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceGetP2PAttribute(int*, cudaDeviceP2PAttr, int, int) { return remember(cudaErrorInvalidDevice); }

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return accept(); }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return accept(); }
cudaError_t cudaCtxResetPersistingL2Cache() { return accept(); }
cudaError_t cudaProfilerStart() { return accept(); }
cudaError_t cudaProfilerStop() { return accept(); }
