// C++ computes sqrt(2) and pow(1.5f, 2.0) in double. NVRTC lacks those overloads, and calls them ambiguous.
namespace kernsmith_promote {

// It has no `ks_type` for doubles alone, or for one float.
template <class KsVoid, class... KsA> struct ks_mixed { typedef KsVoid ks_type; };
template <class KsVoid> struct ks_mixed<KsVoid, float> {};
template <class KsVoid> struct ks_mixed<KsVoid, double> {};
template <class KsVoid> struct ks_mixed<KsVoid, double, double> {};
template <class KsVoid> struct ks_mixed<KsVoid, double, double, double> {};

template <bool... KsIsClass> struct ks_flags {};
template <class KsLeft, class KsRight> struct ks_same {};
template <class KsBoth> struct ks_same<KsBoth, KsBoth> { typedef void ks_type; };

// Classes, such as __half and complex numbers, are left to their own overloads.
template <class... KsA>
using ks_if_mixed = typename ks_mixed<
    typename ks_same<ks_flags<false, __is_class(KsA)...>, ks_flags<__is_class(KsA)..., false>>::ks_type, KsA...>::ks_type;

}  // namespace kernsmith_promote

// As a variadic template, it gives way to any other exact match.
#define KERNSMITH_PROMOTE_ALL(Result, name)                                        \
    template <class... KsA, class = kernsmith_promote::ks_if_mixed<KsA...>>        \
    __device__ inline Result name(KsA... ks_values) { return name(static_cast<double>(ks_values)...); }

// These leave the last argument, an exponent or a pointer, as it is.
#define KERNSMITH_PROMOTE_FIRST(Last, name)                                        \
    template <class KsA, class = kernsmith_promote::ks_if_mixed<KsA>>              \
    __device__ inline double name(KsA ks_x, Last ks_last) { return name(static_cast<double>(ks_x), ks_last); }
#define KERNSMITH_PROMOTE_TWO(Last, name)                                          \
    template <class KsA, class KsB, class = kernsmith_promote::ks_if_mixed<KsA, KsB>> \
    __device__ inline double name(KsA ks_x, KsB ks_y, Last ks_last) {              \
        return name(static_cast<double>(ks_x), static_cast<double>(ks_y), ks_last); \
    }
