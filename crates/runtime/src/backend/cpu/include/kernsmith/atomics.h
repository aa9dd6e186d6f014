// Atomic operations, in their device, block and system scopes.
#pragma once

namespace kernsmith {

// A thread that keeps using atomics may be waiting for another thread of its block, which cannot run until this one
// stands aside. One that leaves memory unchanged is the likelier to be, but a lock can also be tried by adding to it.
// Each thread counts from zero, so that a kernel of many short threads stays in the plain loop.
static thread_local u32 atomics_weight;
inline void note_atomic(bool is_idle) {
    atomics_weight += is_idle ? 64 : 1;
    if (__builtin_expect(atomics_weight >= 1 << 16, false)) {
        atomics_weight = 0;
        wait(Op::pause, 0, 0, 0, {"", 0});
    }
}

template <size_t bytes> struct Word;
template <> struct Word<2> { using type = unsigned short; };
template <> struct Word<4> { using type = u32; };
template <> struct Word<8> { using type = u64; };

// Replaces `*address` by `update(*address)` in one step, and gives the old value.
template <class T, class Update> inline T atomic_update(T* address, Update update) {
    using Bits = typename Word<sizeof(T)>::type;
    Bits* word = reinterpret_cast<Bits*>(address);
    Bits old = __atomic_load_n(word, __ATOMIC_ACQUIRE);
    for (;;) {
        const Bits wanted = bits_as<Bits>(T(update(bits_as<T>(old))));
        const bool is_idle = wanted == old;
        if (is_idle || __atomic_compare_exchange_n(word, &old, wanted, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            note_atomic(is_idle);
            return bits_as<T>(old);
        }
    }
}

template <class T> inline T atomic_add(T* address, T value) {
    if constexpr (is_same<T, float2> || is_same<T, float4>) {
        T old;
        for (size_t i = 0; i < sizeof(T) / sizeof(float); ++i) {
            reinterpret_cast<float*>(&old)[i] =
                atomic_add(reinterpret_cast<float*>(address) + i, reinterpret_cast<float*>(&value)[i]);
        }
        return old;
    } else if constexpr (is_floating<T> || is_class<T>) {
        return atomic_update(address, [=](T old) { return old + value; });
    } else {
        note_atomic(value == 0);
        return __atomic_fetch_add(address, value, __ATOMIC_ACQ_REL);
    }
}
template <class T> inline T atomic_sub(T* address, T value) {
    note_atomic(value == 0);
    return __atomic_fetch_sub(address, value, __ATOMIC_ACQ_REL);
}
template <class T> inline T atomic_and(T* address, T value) {
    note_atomic(value == T(-1));
    return __atomic_fetch_and(address, value, __ATOMIC_ACQ_REL);
}
template <class T> inline T atomic_or(T* address, T value) {
    note_atomic(value == 0);
    return __atomic_fetch_or(address, value, __ATOMIC_ACQ_REL);
}
template <class T> inline T atomic_xor(T* address, T value) {
    note_atomic(value == 0);
    return __atomic_fetch_xor(address, value, __ATOMIC_ACQ_REL);
}
template <class T> inline T atomic_min(T* address, T value) {
    static_assert(!is_floating<T>, "CUDA has no atomicMin for floating-point types");
    return atomic_update(address, [=](T old) { return value < old ? value : old; });
}
template <class T> inline T atomic_max(T* address, T value) {
    static_assert(!is_floating<T>, "CUDA has no atomicMax for floating-point types");
    return atomic_update(address, [=](T old) { return value > old ? value : old; });
}
template <class T> inline T atomic_inc(T* address, T limit) {
    return atomic_update(address, [=](T old) { return old >= limit ? 0 : old + 1; });
}
template <class T> inline T atomic_dec(T* address, T limit) {
    return atomic_update(address, [=](T old) { return old == 0 || old > limit ? limit : old - 1; });
}
template <class T> inline T atomic_exchange(T* address, T value) {
    using Bits = typename Word<sizeof(T)>::type;
    const Bits old = __atomic_exchange_n(reinterpret_cast<Bits*>(address), bits_as<Bits>(value), __ATOMIC_ACQ_REL);
    note_atomic(old == bits_as<Bits>(value));
    return bits_as<T>(old);
}
template <class T> inline T atomic_compare_and_swap(T* address, T expected, T value) {
    const bool swapped =
        __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    note_atomic(!swapped || expected == value);
    return expected;
}

}  // namespace kernsmith

#define KERNSMITH_ATOMIC(name, implementation)                                       \
    template <class T> inline T name(T* address, kernsmith::convert_to<T> value) {   \
        return kernsmith::implementation(address, value);                            \
    }
#define KERNSMITH_ATOMICS(scope)                                                                              \
    KERNSMITH_ATOMIC(atomicAdd##scope, atomic_add)                                                            \
    KERNSMITH_ATOMIC(atomicSub##scope, atomic_sub)                                                            \
    KERNSMITH_ATOMIC(atomicAnd##scope, atomic_and)                                                            \
    KERNSMITH_ATOMIC(atomicOr##scope, atomic_or)                                                              \
    KERNSMITH_ATOMIC(atomicXor##scope, atomic_xor)                                                            \
    KERNSMITH_ATOMIC(atomicMin##scope, atomic_min)                                                            \
    KERNSMITH_ATOMIC(atomicMax##scope, atomic_max)                                                            \
    KERNSMITH_ATOMIC(atomicInc##scope, atomic_inc)                                                            \
    KERNSMITH_ATOMIC(atomicDec##scope, atomic_dec)                                                            \
    KERNSMITH_ATOMIC(atomicExch##scope, atomic_exchange)                                                      \
    template <class T>                                                                                        \
    inline T atomicCAS##scope(T* address, kernsmith::convert_to<T> expected, kernsmith::convert_to<T> value) { \
        return kernsmith::atomic_compare_and_swap(address, expected, value);                                  \
    }
KERNSMITH_ATOMICS()
KERNSMITH_ATOMICS(_block)
KERNSMITH_ATOMICS(_system)
#undef KERNSMITH_ATOMICS
#undef KERNSMITH_ATOMIC
