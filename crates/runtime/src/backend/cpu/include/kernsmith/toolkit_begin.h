// Precedes one of NVIDIA's own headers, and toolkit_end.h follows it. See toolkit.rs.
#ifndef KERNSMITH_HAS_TOOLKIT
#define KERNSMITH_HAS_TOOLKIT
#include <cuda_bf16.h>

// They include these by a path of their own, and ours have taken their place.
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __VECTOR_TYPES_H__
#define __DEVICE_TYPES_H__
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
#ifndef __DRIVER_TYPES_H__
enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
#endif

// CUDA 13's names for the widest vectors, with their alignment spelled out.
#define KERNSMITH_ALIGNED(name, T, bytes)                     \
    struct alignas(bytes) name##4_##bytes##a { T x, y, z, w; }; \
    constexpr name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w) { return {x, y, z, w}; }
#define KERNSMITH_WIDEST(name, T) KERNSMITH_ALIGNED(name, T, 16) KERNSMITH_ALIGNED(name, T, 32)
KERNSMITH_WIDEST(long, long)
KERNSMITH_WIDEST(ulong, unsigned long)
KERNSMITH_WIDEST(longlong, long long)
KERNSMITH_WIDEST(ulonglong, unsigned long long)
KERNSMITH_WIDEST(double, double)
#undef KERNSMITH_WIDEST
#undef KERNSMITH_ALIGNED

// They declare this again in a namespace, where g++ would not find its inline definition.
__attribute__((used)) static const auto kernsmith_get_smem_pointer = __nvvm_get_smem_pointer;
#endif

// They take us for nvcc over the host's compiler, and so use that compiler's traits and library.
#pragma push_macro("__CUDACC_RTC__")
#undef __CUDACC_RTC__
#pragma push_macro("__NVCC__")
#undef __NVCC__
#define __NVCC__ 1
#pragma push_macro("__CUDA_ARCH_LIST__")
#undef __CUDA_ARCH_LIST__
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#pragma push_macro("CUDART_VERSION")
#undef CUDART_VERSION
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)

// Their variables are not the module's globals.
#pragma push_macro("__device__")
#undef __device__
#define __device__
#pragma push_macro("__constant__")
#undef __constant__
#define __constant__

// What they expect of the runtime's headers, for host functions that no kernel calls.
#pragma push_macro("__NV_SILENCE_DEPRECATION_BEGIN")
#undef __NV_SILENCE_DEPRECATION_BEGIN
#define __NV_SILENCE_DEPRECATION_BEGIN
#pragma push_macro("__NV_SILENCE_DEPRECATION_END")
#undef __NV_SILENCE_DEPRECATION_END
#define __NV_SILENCE_DEPRECATION_END
#pragma push_macro("cudaError_t")
#undef cudaError_t
#define cudaError_t int
#pragma push_macro("cudaSuccess")
#undef cudaSuccess
#define cudaSuccess 0
#pragma push_macro("cudaGetLastError")
#undef cudaGetLastError
#define cudaGetLastError() 0
#pragma push_macro("cudaStream_t")
#undef cudaStream_t
#define cudaStream_t void*
#pragma push_macro("libraryPropertyType")
#undef libraryPropertyType
#define libraryPropertyType int
