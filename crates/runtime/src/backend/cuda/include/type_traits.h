// The part of <type_traits> that kernels use most, for NVRTC. The rest is in <cuda/std/type_traits>.
#ifndef KERNSMITH_TYPE_TRAITS_H
#define KERNSMITH_TYPE_TRAITS_H

namespace std {

template <class _Type, _Type _Value> struct integral_constant {
    static constexpr _Type value = _Value;
    using value_type = _Type;
    using type = integral_constant;
    __device__ constexpr operator _Type() const { return _Value; }
};
template <bool _Value> using bool_constant = integral_constant<bool, _Value>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <bool, class _Type = void> struct enable_if {};
template <class _Type> struct enable_if<true, _Type> { using type = _Type; };
template <bool _Test, class _Type = void> using enable_if_t = typename enable_if<_Test, _Type>::type;

template <bool, class _Then, class _Else> struct conditional { using type = _Else; };
template <class _Then, class _Else> struct conditional<true, _Then, _Else> { using type = _Then; };
template <bool _Test, class _Then, class _Else> using conditional_t = typename conditional<_Test, _Then, _Else>::type;

#define KERNSMITH_REMOVE(trait, pattern)                                     \
    template <class _Type> struct trait { using type = _Type; };             \
    template <class _Type> struct trait<pattern> { using type = _Type; };    \
    template <class _Type> using trait##_t = typename trait<_Type>::type;
KERNSMITH_REMOVE(remove_const, const _Type)
KERNSMITH_REMOVE(remove_volatile, volatile _Type)
KERNSMITH_REMOVE(remove_pointer, _Type*)
KERNSMITH_REMOVE(remove_reference, _Type&)
#undef KERNSMITH_REMOVE
template <class _Type> struct remove_reference<_Type&&> { using type = _Type; };
template <class _Type> struct remove_pointer<_Type* const> { using type = _Type; };
template <class _Type> struct remove_cv : remove_const<remove_volatile_t<_Type>> {};
template <class _Type> using remove_cv_t = typename remove_cv<_Type>::type;

template <class, class> struct is_same : false_type {};
template <class _Type> struct is_same<_Type, _Type> : true_type {};
template <class _Left, class _Right> constexpr bool is_same_v = is_same<_Left, _Right>::value;
template <class _Type, class... _Choices> constexpr bool __is_one_of = (is_same_v<remove_cv_t<_Type>, _Choices> || ...);

#define KERNSMITH_TEST(trait, ...)                                           \
    template <class _Type> struct trait : bool_constant<(__VA_ARGS__)> {};   \
    template <class _Type> constexpr bool trait##_v = trait<_Type>::value;
KERNSMITH_TEST(is_floating_point, __is_one_of<_Type, float, double>)
KERNSMITH_TEST(is_unsigned, __is_one_of<_Type, bool, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long>)
KERNSMITH_TEST(is_signed, __is_one_of<_Type, char, signed char, short, int, long, long long, float, double>)
KERNSMITH_TEST(is_arithmetic, is_signed_v<_Type> || is_unsigned_v<_Type>)
KERNSMITH_TEST(is_integral, is_arithmetic_v<_Type> && !is_floating_point_v<_Type>)
KERNSMITH_TEST(is_pointer, !is_same_v<remove_pointer_t<_Type>, _Type>)
KERNSMITH_TEST(is_const, !is_same_v<remove_const_t<_Type>, _Type>)
KERNSMITH_TEST(is_enum, __is_enum(_Type))
#undef KERNSMITH_TEST

template <class> struct make_signed;
template <class> struct make_unsigned;
#define KERNSMITH_SIGNS(given, size)                                          \
    template <> struct make_signed<given> { using type = signed size; };      \
    template <> struct make_unsigned<given> { using type = unsigned size; };
#define KERNSMITH_SIZE(size) KERNSMITH_SIGNS(signed size, size) KERNSMITH_SIGNS(unsigned size, size)
KERNSMITH_SIGNS(char, char)
KERNSMITH_SIZE(char) KERNSMITH_SIZE(short) KERNSMITH_SIZE(int) KERNSMITH_SIZE(long) KERNSMITH_SIZE(long long)
#undef KERNSMITH_SIZE
#undef KERNSMITH_SIGNS
template <class _Type> struct make_signed<const _Type> { using type = const typename make_signed<_Type>::type; };
template <class _Type> struct make_unsigned<const _Type> { using type = const typename make_unsigned<_Type>::type; };
template <class _Type> using make_signed_t = typename make_signed<_Type>::type;
template <class _Type> using make_unsigned_t = typename make_unsigned<_Type>::type;

template <size_t _Size, size_t _Alignment = 16> struct aligned_storage {
    struct alignas(_Alignment) type { unsigned char __bytes[_Size]; };
};
template <size_t _Size, size_t _Alignment = 16> using aligned_storage_t = typename aligned_storage<_Size, _Alignment>::type;

}  // namespace std

#endif
