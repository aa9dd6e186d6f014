// What a kernel tells a checker, besides the calls that the compiler puts before its accesses. See watch/mod.rs.
#pragma once

namespace kernsmith {

void observe(Event, const volatile void* address = nullptr, size_t size = 0);
void declare_unset(const volatile void* variable, size_t bytes, const char* name);
// Gives a place for the array that has gaps around it, or null if it is to stay where it is.
void* declare_array(const volatile void* values, size_t bytes, size_t element, const char* name);

// Returns only if no kernel is running.
void report_index(long long index, size_t extent, const char* name);

#define KERNSMITH_OBSERVE(...) ::kernsmith::observe(::kernsmith::Event::__VA_ARGS__)

// The hooks of lock-step cannot follow a call that has only some of them.
#if __has_attribute(no_sanitize_coverage)
#define KERNSMITH_WAITING __attribute__((noinline, no_sanitize_thread, no_sanitize_coverage))
#else
#define KERNSMITH_WAITING __attribute__((noinline))
#endif

// locals.rs puts calls of the rest into functions that declare local variables.
template <class T> inline void watch_unset(T& variable, const char* name) {
    if constexpr (__is_trivially_constructible(T) && !__is_empty(T)) declare_unset(__builtin_addressof(variable), sizeof(T), name);
}

template <class T> constexpr size_t element_bytes = sizeof(T);
template <class T, size_t count> constexpr size_t element_bytes<T[count]> = element_bytes<T>;

template <bool has_values, class T> inline T& watch_array(T& array, const char* name) {
    if constexpr (__is_trivially_copyable(T)) {
        const bool is_set = has_values || !__is_trivially_constructible(T);
        void* const moved = declare_array(is_set ? &array : nullptr, sizeof(T), element_bytes<T>, name);
        if (moved) return *static_cast<T*>(moved);
    }
    return array;
}

// 0 for what is no array.
template <class T, int dimension> constexpr size_t extent = 0;
template <class T, size_t count, int dimension> constexpr size_t extent<T[count], dimension> = dimension ? extent<T, dimension - 1> : count;

template <class Array, int dimension, class Index> inline Index within(Index index, const char* name) {
    if constexpr (extent<Array, dimension> > 0 && !is_class<Index>) {
        if (size_t(index) >= extent<Array, dimension>) report_index(index, extent<Array, dimension>, name);
    }
    return index;
}

}  // namespace kernsmith
