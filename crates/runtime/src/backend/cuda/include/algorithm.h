// The part of <algorithm> and <utility> that kernels use, for NVRTC.
#ifndef KERNSMITH_ALGORITHM_H
#define KERNSMITH_ALGORITHM_H

namespace std {

template <class _Type> __device__ constexpr const _Type& min(const _Type& __a, const _Type& __b) { return __b < __a ? __b : __a; }
template <class _Type> __device__ constexpr const _Type& max(const _Type& __a, const _Type& __b) { return __a < __b ? __b : __a; }
template <class _Type> __device__ constexpr const _Type& clamp(const _Type& __value, const _Type& __low, const _Type& __high) {
    return __value < __low ? __low : __high < __value ? __high : __value;
}

template <class _Type> __device__ constexpr void swap(_Type& __a, _Type& __b) {
    _Type __first = static_cast<_Type&&>(__a);
    __a = static_cast<_Type&&>(__b);
    __b = static_cast<_Type&&>(__first);
}

template <class _Type> __device__ _Type&& declval() noexcept;

template <class _First, class _Second> struct pair {
    _First first;
    _Second second;
};
template <class _First, class _Second> __device__ constexpr pair<_First, _Second> make_pair(_First __a, _Second __b) {
    return {__a, __b};
}

}  // namespace std

#endif
