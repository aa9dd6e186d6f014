// <limits> for NVRTC: libcu++'s, under its standard name.
#include <cuda/std/limits>

namespace std {
using ::cuda::std::numeric_limits;
}
