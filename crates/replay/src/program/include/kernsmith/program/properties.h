// What the device says of itself: a small GPU of compute capability 8.0, with the shared memory of 9.0.
#pragma once

// Each attribute's name after `cudaDevAttr`, its number, and the field that holds it.
#define KERNSMITH_ATTRIBUTES(X)                                                   \
    X(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                                  \
    X(MaxBlockDimX, 2, maxThreadsDim[0])                                          \
    X(MaxBlockDimY, 3, maxThreadsDim[1])                                          \
    X(MaxBlockDimZ, 4, maxThreadsDim[2])                                          \
    X(MaxGridDimX, 5, maxGridSize[0])                                             \
    X(MaxGridDimY, 6, maxGridSize[1])                                             \
    X(MaxGridDimZ, 7, maxGridSize[2])                                             \
    X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                              \
    X(TotalConstantMemory, 9, totalConstMem)                                      \
    X(WarpSize, 10, warpSize)                                                     \
    X(MaxPitch, 11, memPitch)                                                     \
    X(MaxRegistersPerBlock, 12, regsPerBlock)                                     \
    X(ClockRate, 13, clockRate)                                                   \
    X(TextureAlignment, 14, textureAlignment)                                     \
    X(GpuOverlap, 15, deviceOverlap)                                              \
    X(MultiProcessorCount, 16, multiProcessorCount)                               \
    X(KernelExecTimeout, 17, kernelExecTimeoutEnabled)                            \
    X(Integrated, 18, integrated)                                                 \
    X(CanMapHostMemory, 19, canMapHostMemory)                                     \
    X(ComputeMode, 20, computeMode)                                               \
    X(ConcurrentKernels, 31, concurrentKernels)                                   \
    X(EccEnabled, 32, ECCEnabled)                                                 \
    X(PciBusId, 33, pciBusID)                                                     \
    X(PciDeviceId, 34, pciDeviceID)                                               \
    X(TccDriver, 35, tccDriver)                                                   \
    X(MemoryClockRate, 36, memoryClockRate)                                       \
    X(GlobalMemoryBusWidth, 37, memoryBusWidth)                                   \
    X(L2CacheSize, 38, l2CacheSize)                                               \
    X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)               \
    X(AsyncEngineCount, 40, asyncEngineCount)                                     \
    X(UnifiedAddressing, 41, unifiedAddressing)                                   \
    X(PciDomainId, 50, pciDomainID)                                               \
    X(ComputeCapabilityMajor, 75, major)                                          \
    X(ComputeCapabilityMinor, 76, minor)                                          \
    X(StreamPrioritiesSupported, 78, streamPrioritiesSupported)                   \
    X(GlobalL1CacheSupported, 79, globalL1CacheSupported)                         \
    X(LocalL1CacheSupported, 80, localL1CacheSupported)                           \
    X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor)           \
    X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)                   \
    X(ManagedMemory, 83, managedMemory)                                           \
    X(IsMultiGpuBoard, 84, isMultiGpuBoard)                                       \
    X(HostNativeAtomicSupported, 86, hostNativeAtomicSupported)                   \
    X(SingleToDoublePrecisionPerfRatio, 87, singleToDoublePrecisionPerfRatio)     \
    X(PageableMemoryAccess, 88, pageableMemoryAccess)                             \
    X(ConcurrentManagedAccess, 89, concurrentManagedAccess)                       \
    X(ComputePreemptionSupported, 90, computePreemptionSupported)                 \
    X(CanUseHostPointerForRegisteredMem, 91, canUseHostPointerForRegisteredMem)   \
    X(CooperativeLaunch, 95, cooperativeLaunch)                                   \
    X(CooperativeMultiDeviceLaunch, 96, cooperativeMultiDeviceLaunch)             \
    X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)                   \
    X(HostRegisterSupported, 99, hostRegisterSupported)                           \
    X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor)                \
    X(MaxPersistingL2CacheSize, 108, persistingL2CacheMaxSize)                    \
    X(MaxAccessPolicyWindowSize, 109, accessPolicyMaxWindowSize)                  \
    X(ReservedSharedMemoryPerBlock, 111, reservedSharedMemPerBlock)               \
    X(MemoryPoolsSupported, 115, memoryPoolsSupported)                            \
    X(ClusterLaunch, 120, clusterLaunch)

#define KERNSMITH_ATTRIBUTE(name, number, field) cudaDevAttr##name = number,
enum cudaDeviceAttr { KERNSMITH_ATTRIBUTES(KERNSMITH_ATTRIBUTE) };

struct cudaUUID_t { char bytes[16]; };

struct cudaDeviceProp {
    char name[256];
    cudaUUID_t uuid;
    int major, minor, multiProcessorCount, warpSize, clockRate, computeMode, singleToDoublePrecisionPerfRatio;
    int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
    int regsPerBlock, regsPerMultiprocessor;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, reservedSharedMemPerBlock;
    size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment, texturePitchAlignment, surfaceAlignment;
    int memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize, accessPolicyMaxWindowSize;
    int globalL1CacheSupported, localL1CacheSupported, ECCEnabled;
    int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, pageableMemoryAccess;
    int pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost, hostNativeAtomicSupported;
    int hostRegisterSupported, canUseHostPointerForRegisteredMem, memoryPoolsSupported;
    int deviceOverlap, asyncEngineCount, concurrentKernels, streamPrioritiesSupported, computePreemptionSupported;
    int cooperativeLaunch, cooperativeMultiDeviceLaunch, clusterLaunch, kernelExecTimeoutEnabled;
    int integrated, isMultiGpuBoard, multiGpuBoardGroupID, tccDriver, pciBusID, pciDeviceID, pciDomainID;
    // These are zero.
    int maxTexture1D, maxTexture1DLinear, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
};
