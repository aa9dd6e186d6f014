// Programs often include the driver's header and call none of it.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12040
