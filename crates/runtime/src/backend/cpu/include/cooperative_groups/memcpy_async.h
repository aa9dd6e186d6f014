// Copies that a group makes together. Each thread copies its share at once, so waiting is only meeting.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class Group, class T, class Size> void memcpy_async(const Group& group, T* to, const T* from, const Size& bytes) {
    const size_t all = bytes, share = ((all + group.size() - 1) / group.size() + 15) / 16 * 16, first = group.thread_rank() * share;
    if (first < all) __builtin_memcpy((char*)to + first, (const char*)from + first, all - first < share ? all - first : share);
}

template <class Group, class T, class ToCount, class FromCount>
void memcpy_async(const Group& group, T* to, const ToCount& to_count, const T* from, const FromCount& from_count) {
    const size_t room = to_count, present = from_count;
    cooperative_groups::memcpy_async(group, to, from, (room < present ? room : present) * sizeof(T));
}

template <class Group> void wait(const Group& group, KERNSMITH_SITE) { group.sync(site); }
template <unsigned int Stages, class Group> void wait_prior(const Group& group, KERNSMITH_SITE) { group.sync(site); }

}  // namespace cooperative_groups
