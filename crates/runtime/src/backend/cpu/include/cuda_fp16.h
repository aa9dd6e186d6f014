// __half and __half2.
#pragma once

#include "kernsmith/narrow_float.h"

#define KERNSMITH_ONE __half
#define KERNSMITH_TWO __half2
#define KERNSMITH_NAME(before, after) before##half##after
#define KERNSMITH_RAW(count) __half##count##_raw
#define KERNSMITH_FRACTION 10
#include "kernsmith/narrow_type.h"

typedef __half half;
typedef __half2 half2;
typedef __half __nv_half;
typedef __half2 __nv_half2;
typedef __half nv_half;
typedef __half2 nv_half2;

inline __half2 __half2half2(__half x) { return {x, x}; }

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
