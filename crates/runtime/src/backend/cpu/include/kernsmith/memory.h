// Loads and stores with cache hints, and the memory functions that device code may call.
#pragma once

template <class T> inline T __ldg(const T* address) { return *address; }
template <class T> inline T __ldca(const T* address) { return *address; }
template <class T> inline T __ldcs(const T* address) { return *address; }
template <class T> inline T __ldlu(const T* address) { return *address; }

// These two bypass the first-level cache, which kernels use to see what other blocks write.
template <class T> inline T __ldcg(const T* address) {
    __threadfence_block();
    return *address;
}
template <class T> inline T __ldcv(const T* address) { return __ldcg(address); }

template <class T> inline void __stwb(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stcg(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stcs(T* address, kernsmith::convert_to<T> value) { *address = value; }
template <class T> inline void __stwt(T* address, kernsmith::convert_to<T> value) { *address = value; }

extern "C" {
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}
