// The tiling of an operator that multiplies a tensor by a factor.
#include "register/tilingdata_base.h"

namespace optiling {
constexpr uint32_t MAX_DIMS = 4;

BEGIN_TILING_DATA_DEF(ScaleTiling)
TILING_DATA_FIELD_DEF(bool, inPlace);
TILING_DATA_FIELD_DEF_ARR(int64_t, MAX_DIMS, shape);
TILING_DATA_FIELD_DEF(float, factor);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Scale, ScaleTiling)
}
