// Gives a C++ file the built-ins on which cuda_fp16.h and its kin rest, without claiming to be nvcc.
#ifndef __KERNSMITH_CPU__
#pragma GCC system_header
#include <cuda_runtime.h>
#define KERNSMITH_SYNTAX_ONLY
#include <kernsmith/prelude.h>
#undef __CUDACC__
#undef __CUDACC_RTC__
#undef __CUDA_ARCH__
#endif
