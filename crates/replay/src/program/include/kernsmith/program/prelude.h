// What a `.cu` file sees without including anything: the built-ins, the runtime, and the headers that nvcc includes.
#pragma once

#define KERNSMITH_WHOLE_PROGRAM
#include <kernsmith/prelude.h>
#undef __CUDACC_RTC__
#undef __host__
#define __host__ __host__
#undef __managed__
#define __managed__ __device__

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>
#include <utility>

#include <cuda_runtime.h>

#include "stub.h"
