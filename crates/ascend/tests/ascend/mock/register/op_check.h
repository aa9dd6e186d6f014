// The mock's registry, which holds one replay function.
#pragma once
#include <cstdint>

namespace optiling {
struct ReplayFuncParam {
    int32_t block_dim;
    const char *tiling_data, *kernel_name, *entry_file;
    int32_t gentype;
    const char* output_kernel_file;
    char** objptr;
    int32_t task_ration, tiling_key;
};
struct Registered {
    const char *op_type, *chip;
    int (*function)(ReplayFuncParam&, int);
};
extern Registered registered;
}

#define REG_REPLAY_FUNC(op_type, chip, function) optiling::Registered optiling::registered = {#op_type, #chip, function}
