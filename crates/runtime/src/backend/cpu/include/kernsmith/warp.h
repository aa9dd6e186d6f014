// Warp shuffles, votes, matches and reductions.
#pragma once

namespace kernsmith {

// Narrow integers and enumerations travel as int, as CUDA's overloads make them. Halves travel as they are.
template <class T, bool = is_class<T>> struct Shuffled { using type = decltype(+declval<T>()); };
template <class T> struct Shuffled<T, true> { using type = T; };
template <class T> using shuffled = typename Shuffled<T>::type;

template <class T> inline T shuffle(u32 mask, T value, u32 source, Site site) {
    static_assert(sizeof(T) <= 8, "a warp shuffle moves at most 8 bytes");
    return bits_as<T>(wait(Op::shuffle, mask, bits_as<u64>(value), source, site));
}

// The lanes that `width` divides the warp into act as small warps. These give the lane to read from.
inline u32 lane_at(u32 index, u32 width) { return (lane() & -width) | (index & (width - 1)); }
inline u32 lane_below(u32 delta, u32 width) {
    const u32 self = lane();
    return (self & (width - 1)) >= delta % 32 ? self - delta % 32 : self;
}
inline u32 lane_above(u32 delta, u32 width) {
    const u32 self = lane();
    return (self & (width - 1)) + delta % 32 < width ? self + delta % 32 : self;
}
inline u32 lane_across(u32 flip, u32 width) {
    const u32 self = lane(), other = self ^ flip % 32;
    return other <= (self | (width - 1)) ? other : self;
}

}  // namespace kernsmith

inline void __syncwarp(unsigned int mask = 0xffffffff, KERNSMITH_SITE) {
    kernsmith::wait(kernsmith::Op::sync_warp, mask, 0, 0, site);
}
inline unsigned int __activemask(KERNSMITH_SITE) {
    return kernsmith::wait(kernsmith::Op::active_mask, 0, 0, 0, site);
}

#define KERNSMITH_SHUFFLE(name, source_lane)                                                                  \
    template <class T>                                                                                        \
    inline kernsmith::shuffled<T> name(unsigned int mask, T value, int operand, int width = 32, KERNSMITH_SITE) { \
        return kernsmith::shuffle<kernsmith::shuffled<T>>(mask, value, source_lane(operand, width), site);    \
    }
KERNSMITH_SHUFFLE(__shfl_sync, kernsmith::lane_at)
KERNSMITH_SHUFFLE(__shfl_up_sync, kernsmith::lane_below)
KERNSMITH_SHUFFLE(__shfl_down_sync, kernsmith::lane_above)
KERNSMITH_SHUFFLE(__shfl_xor_sync, kernsmith::lane_across)
#undef KERNSMITH_SHUFFLE

inline unsigned int __ballot_sync(unsigned int mask, int predicate, KERNSMITH_SITE) {
    return kernsmith::wait(kernsmith::Op::ballot, mask, predicate != 0, 0, site);
}
inline int __any_sync(unsigned int mask, int predicate, KERNSMITH_SITE) {
    return __ballot_sync(mask, predicate, site) != 0;
}
inline int __all_sync(unsigned int mask, int predicate, KERNSMITH_SITE) {
    return __ballot_sync(mask, !predicate, site) == 0;
}
inline int __uni_sync(unsigned int mask, int predicate, KERNSMITH_SITE) {
    return __all_sync(mask, predicate, site) || !__any_sync(mask, predicate, site);
}

template <class T> inline unsigned int __match_any_sync(unsigned int mask, T value, KERNSMITH_SITE) {
    static_assert(sizeof(T) <= 8, "a warp match compares at most 8 bytes");
    return kernsmith::wait(kernsmith::Op::match, mask, kernsmith::bits_as<kernsmith::u64>(value), 0, site);
}
template <class T> inline unsigned int __match_all_sync(unsigned int mask, T value, int* same, KERNSMITH_SITE) {
    const unsigned int equal = __match_any_sync(mask, value, site);
    *same = equal == __ballot_sync(mask, 1, site);
    return *same ? mask : 0;
}

// Flipping bits before and after turns the scheduler's unsigned minimum into every other extreme, and OR into AND.
#define KERNSMITH_REDUCE(name, T, op, flip)                                                        \
    inline T name(unsigned int mask, T value, KERNSMITH_SITE) {                                    \
        return kernsmith::wait(kernsmith::Op::op, mask, kernsmith::u32(value) ^ flip, 0, site) ^ flip; \
    }
KERNSMITH_REDUCE(__reduce_add_sync, int, add, 0u)
KERNSMITH_REDUCE(__reduce_add_sync, unsigned int, add, 0u)
KERNSMITH_REDUCE(__reduce_min_sync, int, min, 0x80000000u)
KERNSMITH_REDUCE(__reduce_min_sync, unsigned int, min, 0u)
KERNSMITH_REDUCE(__reduce_max_sync, int, min, 0x7fffffffu)
KERNSMITH_REDUCE(__reduce_max_sync, unsigned int, min, 0xffffffffu)
KERNSMITH_REDUCE(__reduce_and_sync, unsigned int, bit_or, 0xffffffffu)
KERNSMITH_REDUCE(__reduce_or_sync, unsigned int, bit_or, 0u)
KERNSMITH_REDUCE(__reduce_xor_sync, unsigned int, bit_xor, 0u)
#undef KERNSMITH_REDUCE
