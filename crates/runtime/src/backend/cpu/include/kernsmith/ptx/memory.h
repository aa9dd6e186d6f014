// PTX's loads, stores, copies and atomics.
#pragma once

#include "types.h"

namespace kernsmith::ptx {

inline char* global(u64 address) { return reinterpret_cast<char*>(address); }

// A GPU also accepts a whole generic address here, since it reads only the low bits.
inline char* shared(u64 address) {
    return address >> 32 ? global(address) : static_cast<char*>(__cvta_shared_to_generic(address));
}

// Signed integers are extended by their sign, and all else keeps its bits.
template <class T> using Stored = choose<is_class<T> || is_floating<T>, Bits<T>, T>;

template <class T, bool skips_cache, int count> inline void load(u64 (&to)[count], const char* address) {
    KERNSMITH_OBSERVE(align, address, count * sizeof(Stored<T>));
    if (skips_cache) __threadfence_block();
    for (int i = 0; i < count; ++i) {
        if (skips_cache) KERNSMITH_OBSERVE(poll, address + i * sizeof(Stored<T>));
        to[i] = reinterpret_cast<const Stored<T>*>(address)[i];
    }
}
template <class T, int count> inline void store(char* address, const u64 (&from)[count]) {
    KERNSMITH_OBSERVE(align, address, count * sizeof(Stored<T>));
    for (int i = 0; i < count; ++i) reinterpret_cast<Stored<T>*>(address)[i] = from[i];
}

// A library's header does not turn on lock-step, so a thread that spins on such a load must stand aside by itself.
template <class T, int count> inline void load_volatile(u64 (&to)[count], const char* address) {
    note_atomic(true);
    for (int i = 0; i < count; ++i) to[i] = reinterpret_cast<const volatile Stored<T>*>(address)[i];
}
template <class T, int count> inline void store_volatile(char* address, const u64 (&from)[count]) {
    for (int i = 0; i < count; ++i) reinterpret_cast<volatile Stored<T>*>(address)[i] = from[i];
}

template <class T, int count> inline void load_atomically(u64 (&to)[count], const char* address) {
    note_atomic(true);
    for (int i = 0; i < count; ++i) to[i] = __atomic_load_n(reinterpret_cast<const Stored<T>*>(address) + i, __ATOMIC_ACQUIRE);
}
template <class T, int count> inline void store_atomically(char* address, const u64 (&from)[count]) {
    for (int i = 0; i < count; ++i) __atomic_store_n(reinterpret_cast<Stored<T>*>(address) + i, from[i], __ATOMIC_RELEASE);
}

// Every atomic operation here orders what came before it, so only a checker cares which were meant to.
inline void note_release() { KERNSMITH_OBSERVE(release); }

template <class T, class Change> inline Value<T> update(char* address, Change change) {
    const auto change_bits = [=](Bits<T> old) { return write<T>(change(read<T>(old))); };
    return read<T>(atomic_update(reinterpret_cast<Bits<T>*>(address), change_bits));
}

// Copies `present` bytes, and fills the rest with zeros.
inline void copy_async(char* to, const char* from, u32 bytes, u32 present) {
    KERNSMITH_OBSERVE(align, to, bytes);
    if (present > 0) KERNSMITH_OBSERVE(align, from, bytes);
    KERNSMITH_OBSERVE(read_for_copy, from, ::min(present, bytes));
    if (present > 0) __builtin_memcpy(to, from, ::min(present, bytes));
    if (present < bytes) __builtin_memset(to + present, 0, bytes - present);
    KERNSMITH_OBSERVE(start_copy, to, bytes);
}
inline void commit_copies() { KERNSMITH_OBSERVE(commit_copies); }
inline void await_copies(u32 left) { KERNSMITH_OBSERVE(await_copies, nullptr, left); }
inline void await_all_copies() {
    commit_copies();
    await_copies(0);
}

struct Time {
    long seconds, nanoseconds;
};
int get_time(int clock, Time*) __asm__("clock_gettime");

inline u64 nanoseconds() {
    Time now;
    get_time(0, &now);
    return now.seconds * 1000000000ull + now.nanoseconds;
}

}  // namespace kernsmith::ptx
