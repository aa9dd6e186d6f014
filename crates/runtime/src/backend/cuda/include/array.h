// <array> for NVRTC: libcu++'s, under its standard name.
#include <cuda/std/array>

namespace std {
using ::cuda::std::array;
}
