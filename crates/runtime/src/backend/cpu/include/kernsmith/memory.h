// Loads and stores with cache hints, shared memory's 32-bit addresses, and the memory functions that device code may call.
#pragma once

template <class T> inline T __ldg(const T* address) { return *address; }
template <class T> inline T __ldca(const T* address) { return *address; }
template <class T> inline T __ldcs(const T* address) { return *address; }
template <class T> inline T __ldlu(const T* address) { return *address; }

// These two bypass the first-level cache, which kernels use to see what other blocks write.
template <class T> inline T __ldcg(const T* address) {
    __threadfence_block();
    KERNSMITH_OBSERVE(poll, address);
    return *address;
}
template <class T> inline T __ldcv(const T* address) { return __ldcg(address); }

template <class T> inline void __stwb(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stcg(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stcs(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stwt(T* address, kernsmith::convert_to<T> value) { *address = value; }

namespace kernsmith {

// A 32-bit address counts from the start of dynamic shared memory, or from a place among the static variables.
constexpr u32 dynamic_window = 1 << 30, static_window = 1 << 29, most_dynamic_bytes = 227 << 10;

inline bool is_dynamic_shared(const void* address) {
    return size_t(address) - size_t(launch->dynamic_shared) < most_dynamic_bytes;
}

// A thread-local variable of this module. In an export, `launch` is not one and dynamic shared memory is.
inline const char* shared_anchor() {
#ifdef KERNSMITH_SYNTAX_ONLY
    return static_cast<const char*>(launch->dynamic_shared);
#else
    return reinterpret_cast<const char*>(&launch);
#endif
}
inline size_t static_origin() { return (size_t(shared_anchor()) & ~size_t(0xffff)) - static_window; }
inline size_t dynamic_origin() { return size_t(launch->dynamic_shared) - dynamic_window; }

}  // namespace kernsmith

inline size_t __cvta_generic_to_shared(const void* address) {
    using namespace kernsmith;
    return u32(size_t(address) - (is_dynamic_shared(address) ? dynamic_origin() : static_origin()));
}
inline void* __cvta_shared_to_generic(size_t address) {
    using namespace kernsmith;
    return reinterpret_cast<void*>(address + (address >= dynamic_window - static_window / 2 ? dynamic_origin() : static_origin()));
}
extern "C" inline unsigned int __nvvm_get_smem_pointer(void* address) { return __cvta_generic_to_shared(address); }

#define KERNSMITH_SPACE(name)                                                                \
    inline size_t __cvta_generic_to_##name(const void* address) { return size_t(address); } \
    inline void* __cvta_##name##_to_generic(size_t address) { return reinterpret_cast<void*>(address); }
KERNSMITH_SPACE(global)
KERNSMITH_SPACE(constant)
KERNSMITH_SPACE(local)
#undef KERNSMITH_SPACE

extern "C" {
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}
