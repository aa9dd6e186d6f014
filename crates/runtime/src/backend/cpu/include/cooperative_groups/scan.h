// Prefix scans over a group of lanes, and the operators that scans and reductions take.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}, KERNSMITH_SITE) {
    for (unsigned int distance = 1; distance < group.size(); distance *= 2) {
        const T before = group.shfl_up(value, distance, site);
        if (group.thread_rank() >= distance) value = combine(before, value);
    }
    return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}, KERNSMITH_SITE) {
    const T before = group.shfl_up(inclusive_scan(group, value, combine, site), 1, site);
    return group.thread_rank() == 0 ? T{} : before;
}

}  // namespace cooperative_groups
