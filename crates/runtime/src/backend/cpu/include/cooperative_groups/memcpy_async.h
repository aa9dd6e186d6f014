// Copies that a group makes together. Each thread copies its share at once, so waiting is only meeting.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class Group, class T, class Size> void memcpy_async(const Group& group, T* to, const T* from, const Size& bytes) {
    const size_t all = bytes, share = ((all + group.size() - 1) / group.size() + 15) / 16 * 16, first = group.thread_rank() * share;
    if (first < all) {
        const size_t count = all - first < share ? all - first : share;
        KERNSMITH_OBSERVE(read_for_copy, (const char*)from + first, count);
        __builtin_memcpy((char*)to + first, (const char*)from + first, count);
        KERNSMITH_OBSERVE(start_copy, (char*)to + first, count);
    }
    KERNSMITH_OBSERVE(commit_copies);
}

template <class Group, class T, class ToCount, class FromCount>
void memcpy_async(const Group& group, T* to, const ToCount& to_count, const T* from, const FromCount& from_count) {
    const size_t room = to_count, present = from_count;
    cooperative_groups::memcpy_async(group, to, from, (room < present ? room : present) * sizeof(T));
}

template <unsigned int Stages, class Group> void wait_prior(const Group& group, KERNSMITH_SITE) {
    KERNSMITH_OBSERVE(await_copies, nullptr, Stages);
    group.sync(site);
}
template <class Group> void wait(const Group& group, KERNSMITH_SITE) { cooperative_groups::wait_prior<0>(group, site); }

}  // namespace cooperative_groups
