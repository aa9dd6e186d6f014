// The calls that -fsanitize=thread puts before each access. We define them in place of the sanitizer's library.
#pragma once

#define KERNSMITH_WATCH(address, size, access) \
    ::kernsmith_replay::watch((const char*)(address), size, ::kernsmith_replay::access, __builtin_return_address(0))
#define KERNSMITH_PER_WORKER
#include "include/kernsmith/lockstep.h"

// The compiler leaves calls of these alone, so the linker's --wrap sends them here.
extern "C" void* __real_memcpy(void*, const void*, size_t);
extern "C" void* __real_memmove(void*, const void*, size_t);
extern "C" void* __real_memset(void*, int, size_t);
#define COPY_HOOK(name)                                                           \
    KERNSMITH_HOOK void* __wrap_##name(void* to, const void* from, size_t size) { \
        KERNSMITH_WATCH(from, size, reads);                                       \
        KERNSMITH_WATCH(to, size, writes);                                        \
        return __real_##name(to, from, size);                                     \
    }
COPY_HOOK(memcpy)
COPY_HOOK(memmove)

KERNSMITH_HOOK void* __wrap_memset(void* to, int byte, size_t size) {
    KERNSMITH_WATCH(to, size, writes);
    return __real_memset(to, byte, size);
}
