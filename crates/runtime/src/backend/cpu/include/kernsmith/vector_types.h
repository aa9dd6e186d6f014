// char1 to double4 with CUDA's sizes and alignments, their make_ functions, and dim3.
#pragma once

#define KERNSMITH_VECTORS(name, T)                                                                    \
    struct name##1 { T x; };                                                                          \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                \
    struct name##3 { T x, y, z; };                                                                    \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };                     \
    constexpr name##1 make_##name##1(T x) { return {x}; }                                             \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                                     \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                             \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

KERNSMITH_VECTORS(char, signed char)
KERNSMITH_VECTORS(uchar, unsigned char)
KERNSMITH_VECTORS(short, short)
KERNSMITH_VECTORS(ushort, unsigned short)
KERNSMITH_VECTORS(int, int)
KERNSMITH_VECTORS(uint, unsigned int)
KERNSMITH_VECTORS(long, long)
KERNSMITH_VECTORS(ulong, unsigned long)
KERNSMITH_VECTORS(longlong, long long)
KERNSMITH_VECTORS(ulonglong, unsigned long long)
KERNSMITH_VECTORS(float, float)
KERNSMITH_VECTORS(double, double)
#undef KERNSMITH_VECTORS

struct dim3 {
    unsigned int x, y, z;
    constexpr dim3(unsigned int x = 1, unsigned int y = 1, unsigned int z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
