// Reductions over a group of lanes.
#pragma once

#include "scan.h"

namespace cooperative_groups {

// A butterfly from the widest step down, so that floats are added in the order that a GPU adds them.
template <unsigned int Size, class T, class Combine>
T reduce(const thread_block_tile<Size, void>& tile, T value, Combine combine, KERNSMITH_SITE) {
    for (unsigned int flip = Size / 2; flip > 0; flip /= 2) value = combine(value, tile.shfl_xor(value, flip, site));
    return value;
}

template <class T, class Combine> T reduce(const coalesced_group& group, T value, Combine combine, KERNSMITH_SITE) {
    return group.shfl(inclusive_scan(group, value, combine, site), group.size() - 1, site);
}

}  // namespace cooperative_groups
