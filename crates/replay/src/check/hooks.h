// The calls that -fsanitize=thread puts before each access. We define them in place of the sanitizer's library.
#pragma once

#define HOOK extern "C" __attribute__((noinline))
#define WATCH(address, size, access) \
    ::kernsmith_replay::watch((const char*)(address), size, ::kernsmith_replay::access, __builtin_return_address(0))

HOOK void __tsan_init() {}
HOOK void __tsan_func_entry(void*) {}
HOOK void __tsan_func_exit() {}
HOOK void __tsan_vptr_read(void*) {}
HOOK void __tsan_vptr_update(void*, void*) {}
HOOK void __tsan_read_range(void* address, size_t size) { WATCH(address, size, reads); }
HOOK void __tsan_write_range(void* address, size_t size) { WATCH(address, size, writes); }
HOOK void __tsan_atomic_signal_fence(int) {}
HOOK void __tsan_atomic_thread_fence(int) { kernsmith_replay::has_used_atomics = true; }

#define PLAIN_HOOKS(size)                                                                  \
    HOOK void __tsan_read##size(void* address) { WATCH(address, size, reads); }            \
    HOOK void __tsan_write##size(void* address) { WATCH(address, size, writes); }          \
    HOOK void __tsan_unaligned_read##size(void* address) { WATCH(address, size, reads); }  \
    HOOK void __tsan_unaligned_write##size(void* address) { WATCH(address, size, writes); }
PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)

// Only one thread runs at a time, so plain code is atomic.
#define UPDATE_HOOK(bits, T, name, update)                           \
    HOOK T __tsan_atomic##bits##_##name(T* address, T value, int) {  \
        WATCH(address, sizeof(T), updates_atomically);               \
        const T old = *address;                                      \
        *address = update;                                           \
        return old;                                                  \
    }
#define SWAP_HOOK(bits, T, name)                                                        \
    HOOK int __tsan_atomic##bits##_##name(T* address, T* expected, T value, int, int) { \
        WATCH(address, sizeof(T), updates_atomically);                                  \
        if (*address == *expected) return *address = value, true;                       \
        return *expected = *address, false;                                             \
    }
#define ATOMIC_HOOKS(bits, T)                                                                      \
    UPDATE_HOOK(bits, T, store, value)                                                             \
    UPDATE_HOOK(bits, T, exchange, value)                                                          \
    UPDATE_HOOK(bits, T, fetch_add, old + value)                                                   \
    UPDATE_HOOK(bits, T, fetch_sub, old - value)                                                   \
    UPDATE_HOOK(bits, T, fetch_and, old & value)                                                   \
    UPDATE_HOOK(bits, T, fetch_or, old | value)                                                    \
    UPDATE_HOOK(bits, T, fetch_xor, old ^ value)                                                   \
    SWAP_HOOK(bits, T, compare_exchange_strong)                                                    \
    SWAP_HOOK(bits, T, compare_exchange_weak)                                                      \
    HOOK T __tsan_atomic##bits##_load(T* address, int) {                                           \
        WATCH(address, sizeof(T), updates_atomically);                                             \
        return *address;                                                                           \
    }                                                                                              \
    HOOK T __tsan_atomic##bits##_compare_exchange_val(T* address, T expected, T value, int, int) { \
        WATCH(address, sizeof(T), updates_atomically);                                             \
        const T old = *address;                                                                    \
        if (old == expected) *address = value;                                                     \
        return old;                                                                                \
    }
ATOMIC_HOOKS(8, unsigned char)
ATOMIC_HOOKS(16, unsigned short)
ATOMIC_HOOKS(32, unsigned)
ATOMIC_HOOKS(64, unsigned long long)

// The compiler leaves calls of these alone, so the linker's --wrap sends them here. Newer clang calls the second name.
extern "C" void* __real_memcpy(void*, const void*, size_t);
extern "C" void* __real_memmove(void*, const void*, size_t);
extern "C" void* __real_memset(void*, int, size_t);
#define COPY_HOOK(name, real)                                  \
    HOOK void* name(void* to, const void* from, size_t size) { \
        WATCH(from, size, reads);                              \
        WATCH(to, size, writes);                               \
        return real(to, from, size);                           \
    }
#define FILL_HOOK(name)                                \
    HOOK void* name(void* to, int byte, size_t size) { \
        WATCH(to, size, writes);                       \
        return __real_memset(to, byte, size);          \
    }
COPY_HOOK(__wrap_memcpy, __real_memcpy)
COPY_HOOK(__tsan_memcpy, __real_memcpy)
COPY_HOOK(__wrap_memmove, __real_memmove)
COPY_HOOK(__tsan_memmove, __real_memmove)
FILL_HOOK(__wrap_memset)
FILL_HOOK(__tsan_memset)
