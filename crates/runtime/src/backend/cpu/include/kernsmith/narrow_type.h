// One 16-bit floating-point type, its pair type, and their functions. cuda_fp16.h and cuda_bf16.h each include this
// once, after defining:
//   KERNSMITH_ONE, KERNSMITH_TWO   the two types
//   KERNSMITH_NAME(before, after)  joins the type's word into a name, as in __float2 half _rn
//   KERNSMITH_RAW(count)           the raw forms of the two types
//   KERNSMITH_FRACTION             the number of stored fraction bits
//
// A float holds more than twice the bits of either type, so arithmetic in float rounds as if done once.

struct alignas(2) KERNSMITH_RAW() { unsigned short x; };
struct alignas(4) KERNSMITH_RAW(2) { unsigned short x, y; };

struct alignas(2) KERNSMITH_ONE {
    unsigned short __x;

    KERNSMITH_ONE() = default;
    constexpr KERNSMITH_ONE(KERNSMITH_RAW() raw) : __x(raw.x) {}
    template <class T, class = decltype(kernsmith::as_number(kernsmith::declval<kernsmith::if_not_class<T>>()))>
    KERNSMITH_ONE(T x) : __x(kernsmith::narrow<KERNSMITH_FRACTION, FE_TONEAREST>(x)) {}
    KERNSMITH_ONE(const KERNSMITH_ONE&) = default;
    KERNSMITH_ONE& operator=(const KERNSMITH_ONE&) = default;
    // Half and bfloat16 convert to each other only when asked.
    template <class T, size_t = sizeof(T::__x)> explicit KERNSMITH_ONE(T x) : KERNSMITH_ONE(float(x)) {}

    // Kernels keep these in volatile shared memory. As templates, these two leave the type trivial to copy.
    template <int = 0> KERNSMITH_ONE(const volatile KERNSMITH_ONE& other) : __x(other.__x) {}
    template <int = 0> void operator=(KERNSMITH_ONE other) volatile { __x = other.__x; }

    operator float() const { return kernsmith::widen<KERNSMITH_FRACTION>(__x); }
    template <class T, class = kernsmith::enable_if<kernsmith::is_same<T, KERNSMITH_RAW()>, T>>
    operator T() const { return {__x}; }
};

struct alignas(4) KERNSMITH_TWO {
    KERNSMITH_ONE x, y;

    KERNSMITH_TWO() = default;
    constexpr KERNSMITH_TWO(KERNSMITH_ONE x, KERNSMITH_ONE y) : x(x), y(y) {}
    constexpr KERNSMITH_TWO(KERNSMITH_RAW(2) raw) : x(KERNSMITH_RAW(){raw.x}), y(KERNSMITH_RAW(){raw.y}) {}
    operator KERNSMITH_RAW(2)() const { return {x.__x, y.__x}; }
};

// Conversions and reinterpreted bits.

#define KERNSMITH_FROM(name, mode, T)                                                  \
    template <int = 0> inline KERNSMITH_ONE name(T x) {                                \
        return KERNSMITH_RAW(){kernsmith::narrow<KERNSMITH_FRACTION, mode>(x)};        \
    }
#define KERNSMITH_TO(name, mode, T) \
    template <int = 0> inline T name(KERNSMITH_ONE x) { return kernsmith::to_integer<mode, T>(float(x)); }
#define KERNSMITH_EXPANDED(...) KERNSMITH_ROUNDINGS(__VA_ARGS__)
#define KERNSMITH_INTEGER(word, T)                                     \
    KERNSMITH_EXPANDED(KERNSMITH_FROM, KERNSMITH_NAME(__##word##2, ), T) \
    KERNSMITH_EXPANDED(KERNSMITH_TO, KERNSMITH_NAME(__, 2##word), T)
KERNSMITH_FROM(KERNSMITH_NAME(__float2, ), FE_TONEAREST, float)
KERNSMITH_FROM(KERNSMITH_NAME(__double2, ), FE_TONEAREST, double)
KERNSMITH_EXPANDED(KERNSMITH_FROM, KERNSMITH_NAME(__float2, ), float)
KERNSMITH_INTEGER(short, short)
KERNSMITH_INTEGER(ushort, unsigned short)
KERNSMITH_INTEGER(int, int)
KERNSMITH_INTEGER(uint, unsigned int)
KERNSMITH_INTEGER(ll, long long)
KERNSMITH_INTEGER(ull, unsigned long long)
KERNSMITH_TO(KERNSMITH_NAME(__, 2char_rz), FE_TOWARDZERO, signed char)
KERNSMITH_TO(KERNSMITH_NAME(__, 2uchar_rz), FE_TOWARDZERO, unsigned char)
#undef KERNSMITH_INTEGER
#undef KERNSMITH_EXPANDED
#undef KERNSMITH_TO
#undef KERNSMITH_FROM

inline float KERNSMITH_NAME(__, 2float)(KERNSMITH_ONE x) { return x; }
inline short KERNSMITH_NAME(__, _as_short)(KERNSMITH_ONE x) { return x.__x; }
inline unsigned short KERNSMITH_NAME(__, _as_ushort)(KERNSMITH_ONE x) { return x.__x; }
inline KERNSMITH_ONE KERNSMITH_NAME(__ushort_as_, )(unsigned short bits) { return KERNSMITH_RAW(){bits}; }
inline KERNSMITH_ONE KERNSMITH_NAME(__short_as_, )(short bits) { return KERNSMITH_NAME(__ushort_as_, )(bits); }

// Packing and unpacking pairs.

inline KERNSMITH_TWO KERNSMITH_NAME(make_, 2)(KERNSMITH_ONE x, KERNSMITH_ONE y) { return {x, y}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__halves2, 2)(KERNSMITH_ONE x, KERNSMITH_ONE y) { return {x, y}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__float2, 2_rn)(float x) { return {x, x}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__float22, 2_rn)(float2 v) { return {v.x, v.y}; }
inline float2 KERNSMITH_NAME(__, 22float2)(KERNSMITH_TWO v) { return {v.x, v.y}; }
inline float __low2float(KERNSMITH_TWO v) { return v.x; }
inline float __high2float(KERNSMITH_TWO v) { return v.y; }
inline KERNSMITH_ONE KERNSMITH_NAME(__low2, )(KERNSMITH_TWO v) { return v.x; }
inline KERNSMITH_ONE KERNSMITH_NAME(__high2, )(KERNSMITH_TWO v) { return v.y; }
inline KERNSMITH_TWO KERNSMITH_NAME(__low2, 2)(KERNSMITH_TWO v) { return {v.x, v.x}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__high2, 2)(KERNSMITH_TWO v) { return {v.y, v.y}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__lows2, 2)(KERNSMITH_TWO a, KERNSMITH_TWO b) { return {a.x, b.x}; }
inline KERNSMITH_TWO KERNSMITH_NAME(__highs2, 2)(KERNSMITH_TWO a, KERNSMITH_TWO b) { return {a.y, b.y}; }
inline KERNSMITH_TWO __lowhigh2highlow(KERNSMITH_TWO v) { return {v.y, v.x}; }

// Arithmetic. Each formula is in the floats a, b and c, and gives a function for one value and one for a pair.

#define KERNSMITH_UNARY(one, two, formula)                                                            \
    template <int = 0> inline KERNSMITH_ONE one(KERNSMITH_ONE x) {                                    \
        const float a = x;                                                                            \
        return formula;                                                                               \
    }                                                                                                 \
    template <int = 0> inline KERNSMITH_TWO two(KERNSMITH_TWO v) { return {one(v.x), one(v.y)}; }
#define KERNSMITH_BINARY(one, two, formula)                                                           \
    template <int = 0> inline KERNSMITH_ONE one(KERNSMITH_ONE x, KERNSMITH_ONE y) {                   \
        const float a = x, b = y;                                                                     \
        return formula;                                                                               \
    }                                                                                                 \
    template <int = 0> inline KERNSMITH_TWO two(KERNSMITH_TWO v, KERNSMITH_TWO w) {                   \
        return {one(v.x, w.x), one(v.y, w.y)};                                                        \
    }
#define KERNSMITH_FUSED(one, two, formula)                                                            \
    template <int = 0> inline KERNSMITH_ONE one(KERNSMITH_ONE x, KERNSMITH_ONE y, KERNSMITH_ONE z) {  \
        const KERNSMITH_ONE a = kernsmith::multiply_add_to_odd(float(x), float(y), float(z));         \
        return formula;                                                                               \
    }                                                                                                 \
    template <int = 0> inline KERNSMITH_TWO two(KERNSMITH_TWO u, KERNSMITH_TWO v, KERNSMITH_TWO w) {  \
        return {one(u.x, v.x, w.x), one(u.y, v.y, w.y)};                                              \
    }
#define KERNSMITH_ARITHMETIC(name, op)                                  \
    KERNSMITH_BINARY(__h##name, __h##name##2, a op b)                   \
    KERNSMITH_BINARY(__h##name##_rn, __h##name##2_rn, a op b)           \
    KERNSMITH_BINARY(__h##name##_sat, __h##name##2_sat, __saturatef(a op b))
#define KERNSMITH_MATH(name, formula) KERNSMITH_UNARY(h##name, h2##name, formula)
KERNSMITH_ARITHMETIC(add, +)
KERNSMITH_ARITHMETIC(sub, -)
KERNSMITH_ARITHMETIC(mul, *)
KERNSMITH_BINARY(__hdiv, __h2div, a / b)
KERNSMITH_BINARY(__hmin, __hmin2, min(a, b))
KERNSMITH_BINARY(__hmax, __hmax2, max(a, b))
KERNSMITH_BINARY(__hmin_nan, __hmin2_nan, a != a || b != b ? a + b : min(a, b))
KERNSMITH_BINARY(__hmax_nan, __hmax2_nan, a != a || b != b ? a + b : max(a, b))
KERNSMITH_FUSED(__hfma, __hfma2, a)
KERNSMITH_FUSED(__hfma_sat, __hfma2_sat, __saturatef(a))
KERNSMITH_FUSED(__hfma_relu, __hfma2_relu, float(a) < 0 ? KERNSMITH_ONE(0) : a)
KERNSMITH_UNARY(__hneg, __hneg2, -a)
KERNSMITH_UNARY(__habs, __habs2, fabsf(a))
KERNSMITH_MATH(sqrt, sqrtf(a)) KERNSMITH_MATH(rsqrt, rsqrtf(a)) KERNSMITH_MATH(rcp, 1 / a)
KERNSMITH_MATH(exp, expf(a)) KERNSMITH_MATH(exp2, exp2f(a)) KERNSMITH_MATH(exp10, exp10f(a))
KERNSMITH_MATH(log, logf(a)) KERNSMITH_MATH(log2, log2f(a)) KERNSMITH_MATH(log10, log10f(a))
KERNSMITH_MATH(sin, sinf(a)) KERNSMITH_MATH(cos, cosf(a))
KERNSMITH_MATH(tanh, tanhf(a)) KERNSMITH_MATH(tanh_approx, tanhf(a))
KERNSMITH_MATH(floor, floorf(a)) KERNSMITH_MATH(ceil, ceilf(a))
KERNSMITH_MATH(trunc, truncf(a)) KERNSMITH_MATH(rint, rintf(a))
#undef KERNSMITH_MATH
#undef KERNSMITH_ARITHMETIC
#undef KERNSMITH_FUSED
#undef KERNSMITH_BINARY
#undef KERNSMITH_UNARY

// a * b + c, with each pair as a complex number.
template <int = 0> inline KERNSMITH_TWO __hcmadd(KERNSMITH_TWO a, KERNSMITH_TWO b, KERNSMITH_TWO c) {
    return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// Comparisons. The `u` forms also hold when an operand is NaN.

#define KERNSMITH_COMPARE(name, formula)                                                              \
    template <int = 0> inline bool __h##name(KERNSMITH_ONE x, KERNSMITH_ONE y) {                      \
        const float a = x, b = y;                                                                     \
        return formula;                                                                               \
    }                                                                                                 \
    template <int = 0> inline KERNSMITH_TWO __h##name##2(KERNSMITH_TWO v, KERNSMITH_TWO w) {          \
        return {float(__h##name(v.x, w.x)), float(__h##name(v.y, w.y))};                              \
    }                                                                                                 \
    template <int = 0> inline unsigned int __h##name##2_mask(KERNSMITH_TWO v, KERNSMITH_TWO w) {      \
        return __h##name(v.x, w.x) * 0xffffu | __h##name(v.y, w.y) * 0xffff0000u;                     \
    }                                                                                                 \
    template <int = 0> inline bool __hb##name##2(KERNSMITH_TWO v, KERNSMITH_TWO w) {                  \
        return __h##name(v.x, w.x) && __h##name(v.y, w.y);                                            \
    }
KERNSMITH_COMPARE(eq, a == b) KERNSMITH_COMPARE(equ, !(a < b || a > b))
KERNSMITH_COMPARE(ne, a < b || a > b) KERNSMITH_COMPARE(neu, a != b)
KERNSMITH_COMPARE(lt, a < b) KERNSMITH_COMPARE(ltu, !(a >= b))
KERNSMITH_COMPARE(le, a <= b) KERNSMITH_COMPARE(leu, !(a > b))
KERNSMITH_COMPARE(gt, a > b) KERNSMITH_COMPARE(gtu, !(a <= b))
KERNSMITH_COMPARE(ge, a >= b) KERNSMITH_COMPARE(geu, !(a < b))
#undef KERNSMITH_COMPARE

inline bool __hisnan(KERNSMITH_ONE x) { return __builtin_isnan(float(x)); }
inline KERNSMITH_TWO __hisnan2(KERNSMITH_TWO v) { return {float(__hisnan(v.x)), float(__hisnan(v.y))}; }
inline int __hisinf(KERNSMITH_ONE x) { return __builtin_isinf(float(x)) ? (float(x) > 0 ? 1 : -1) : 0; }

// Operators. Users who turn CUDA's off define their own, which win over these templates.

#define KERNSMITH_OPERATOR(T, op, function)                                                           \
    template <int = 0> inline T operator op(const T& a, const T& b) { return function(a, b); }        \
    template <int = 0> inline T& operator op##=(T& a, const T& b) { return a = function(a, b); }
#define KERNSMITH_RELATION(T, op, function) \
    template <int = 0> inline bool operator op(const T& a, const T& b) { return function(a, b); }
#define KERNSMITH_OPERATORS(T, two, all, divide, unit)                                                \
    KERNSMITH_OPERATOR(T, +, __hadd##two) KERNSMITH_OPERATOR(T, -, __hsub##two)                       \
    KERNSMITH_OPERATOR(T, *, __hmul##two) KERNSMITH_OPERATOR(T, /, divide)                            \
    KERNSMITH_RELATION(T, ==, all##eq##two) KERNSMITH_RELATION(T, !=, all##neu##two)                  \
    KERNSMITH_RELATION(T, <, all##lt##two) KERNSMITH_RELATION(T, <=, all##le##two)                    \
    KERNSMITH_RELATION(T, >, all##gt##two) KERNSMITH_RELATION(T, >=, all##ge##two)                    \
    template <int = 0> inline T operator+(const T& a) { return a; }                                   \
    template <int = 0> inline T operator-(const T& a) { return __hneg##two(a); }                      \
    template <int = 0> inline T& operator++(T& a) { return a += unit; }                               \
    template <int = 0> inline T& operator--(T& a) { return a -= unit; }                               \
    template <int = 0> inline T operator++(T& a, int) { const T old = a; ++a; return old; }           \
    template <int = 0> inline T operator--(T& a, int) { const T old = a; --a; return old; }
KERNSMITH_OPERATORS(KERNSMITH_ONE, , __h, __hdiv, KERNSMITH_ONE(1))
KERNSMITH_OPERATORS(KERNSMITH_TWO, 2, __hb, __h2div, KERNSMITH_TWO(1, 1))
#undef KERNSMITH_OPERATORS
#undef KERNSMITH_RELATION
#undef KERNSMITH_OPERATOR

#undef KERNSMITH_FRACTION
#undef KERNSMITH_RAW
#undef KERNSMITH_NAME
#undef KERNSMITH_TWO
#undef KERNSMITH_ONE
