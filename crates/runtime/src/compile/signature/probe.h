// Describes the parameters of a kernel in a type, so that a mangled name carries them out of the compiler.
// Every name has a prefix, because users define macros such as T, N and size.
namespace kernsmith_probe {

typedef decltype(sizeof(0)) ks_size;

// What a parameter points to, or the parameter itself, without qualifiers and array extents.
template <class KsT> struct ks_element { typedef KsT ks_type; static const bool ks_is_const = false; };
template <class KsT> struct ks_element<const KsT> : ks_element<KsT> { static const bool ks_is_const = true; };
template <class KsT> struct ks_element<volatile KsT> : ks_element<KsT> {};
template <class KsT> struct ks_element<const volatile KsT> : ks_element<const KsT> {};
template <class KsT, ks_size KsN> struct ks_element<KsT[KsN]> : ks_element<KsT> {};
template <class KsT, ks_size KsN> struct ks_element<const KsT[KsN]> : ks_element<const KsT> {};
template <class KsT, ks_size KsN> struct ks_element<volatile KsT[KsN]> : ks_element<KsT> {};
template <class KsT, ks_size KsN> struct ks_element<const volatile KsT[KsN]> : ks_element<const KsT> {};

// Size 0 stands for void, functions and incomplete types.
template <class KsT, class = void> struct ks_layout { static const ks_size ks_bytes = 0, ks_align = 1; };
template <> struct ks_layout<void> { static const ks_size ks_bytes = 0, ks_align = 1; };
template <class KsT> struct ks_layout<KsT, decltype(void(sizeof(KsT[1])))> {
    static const ks_size ks_bytes = sizeof(KsT), ks_align = alignof(KsT);
};

template <class KsWhole, class KsElement, ks_size... KsFacts> struct ks_param {};
template <class... KsParams> struct ks_list {};

template <class KsWhole, class KsTarget, bool KsIsPointer> struct ks_facts {
    typedef typename ks_element<KsTarget>::ks_type ks_plain;
    typedef ks_param<KsWhole, ks_plain, KsIsPointer, ks_element<KsTarget>::ks_is_const, __is_enum(ks_plain), ks_layout<KsTarget>::ks_bytes,
                  ks_layout<ks_plain>::ks_bytes, ks_layout<ks_plain>::ks_align> ks_type;
};
template <class KsT> struct ks_describe : ks_facts<KsT, KsT, false> {};
template <class KsT> struct ks_describe<KsT*> : ks_facts<KsT*, KsT, true> {};

template <class KsF> struct ks_signature;
template <class... KsA> struct ks_signature<void (*)(KsA...)> { typedef ks_list<typename ks_describe<KsA>::ks_type...> ks_type; };
#if __cpp_noexcept_function_type
template <class... KsA> struct ks_signature<void (*)(KsA...) noexcept> : ks_signature<void (*)(KsA...)> {};
#endif

// Naming an instance of a function template inside decltype alone does not settle its type.
#ifdef __CUDACC_RTC__
template <class KsT> __device__ KsT ks_value(KsT);
template <class KsT> __device__ char ks_answer;
// Of the functions that share a name, a kernel is the one that returns nothing.
template <class... KsA> __device__ auto ks_kernel(void (*ks_function)(KsA...)) -> decltype(ks_function);
#else
template <class KsT> KsT ks_value(KsT);
#endif

}  // namespace kernsmith_probe
