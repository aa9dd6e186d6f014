// What the code in guard/ puts into a kernel: the conditions under which a shortcut changes nothing.
#pragma once

namespace kernsmith {

// While `is_full`, the global index of every thread in this block is below both `known_limit` and 2^30, and
// `known_limit` is below 2^63. entry.h sees to that.
static thread_local bool is_full;
static thread_local u64 known_limit;

// Whether the kernel left a grid-stride loop after one step.
static thread_local bool has_stepped;

template <class Limit> inline bool is_known_limit(const Limit& limit) {
    if constexpr (is_index<Limit>) return is_full && u64(limit) == known_limit;
    else return false;
}

// True only if `index < limit`, whatever the two are. For the usual ones the optimiser folds it to true.
template <class Index, class Limit> inline bool is_surely_below(const Index& index, const Limit& limit) {
    if constexpr (is_index<Index>) {
        return is_known_limit(limit) & ((index == Index(blockIdx.x * blockDim.x + threadIdx.x)) |
                                        (index == Index(u64(blockIdx.x) * blockDim.x + threadIdx.x)));
    } else {
        return false;
    }
}

template <class... Types> constexpr bool are_indices = ((is_index<Types>) && ...);

// Numbers and pointers to them. No operator on these runs code of the user's.
template <class T>
constexpr bool is_plain = is_index<T> || is_floating<T> || is_same<T, bool> || is_same<T, char> || is_same<T, short> ||
                          is_same<T, signed char> || is_same<T, unsigned char> || is_same<T, unsigned short>;
template <class T> constexpr bool is_plain<T*> = is_plain<T>;
template <class T> constexpr bool is_plain<const T> = is_plain<T>;
template <class... Types> constexpr bool are_plain = ((is_plain<Types>) && ...);

template <class T> struct WithoutConst { using type = T; };
template <class T> struct WithoutConst<const T> { using type = T; };
template <class T> using without_const = typename WithoutConst<T>::type;

// Any other type stays as it is, since `const` could choose another of its operators.
template <class T> inline auto& read_only(T& variable) {
    if constexpr (is_plain<T>) return static_cast<const T&>(variable);
    else return variable;
}

}  // namespace kernsmith
