// Arithmetic and conversions that are defined for every value, and give the same answer on every device.

template <class Number> constexpr bool is_integer = false;
template <> constexpr bool is_integer<signed char> = true;
template <> constexpr bool is_integer<short> = true;
template <> constexpr bool is_integer<int> = true;
template <> constexpr bool is_integer<long long> = true;
template <> constexpr bool is_integer<unsigned char> = true;
template <> constexpr bool is_integer<unsigned short> = true;
template <> constexpr bool is_integer<unsigned int> = true;
template <> constexpr bool is_integer<unsigned long long> = true;

// Unsigned arithmetic wraps, where signed overflow would be undefined.
template <class Number> KS_INLINE auto wrapping(Number x) {
    if constexpr (is_integer<Number>) return (unsigned long long)x;
    else return x;
}

template <class Number> KS_INLINE Number quotient(Number a, Number b) {
    if constexpr (is_integer<Number>) {
        if (b == 0) return 0;
        if (Number(-1) < 0 && b == Number(-1)) return -wrapping(a);
    }
    return a / b;
}

template <class Number> KS_INLINE Number highest() {
    if constexpr (is_integer<Number>) return ~0ull >> (64 - 8 * sizeof(Number) + (Number(-1) < 0));
    else return Number(INFINITY);
}

template <class Number> KS_INLINE Number lowest() {
    if constexpr (is_integer<Number>) return Number(~highest<Number>());
    else if constexpr (sizeof(Number) == 1) return false;
    else return -INFINITY;
}

// As Rust's `as`: a float saturates at the ends of an integer type, and NaN becomes 0.
template <class To, class From> KS_INLINE To convert(From x) {
    if constexpr (is_integer<To> && !is_integer<From> && sizeof(From) > 1) {
        if (x != x) return 0;
        if (x <= From(lowest<To>())) return lowest<To>();
        if (x >= From(highest<To>())) return highest<To>();
    }
    return To(x);
}

// The odd one of the two floats around `x`, which then rounds to 16 bits as `x` itself would.
KS_INLINE float odd_float(double x) {
    const float nearest = x;
    const unsigned bits = __float_as_uint(nearest);
    if (nearest == x || x != x || bits & 1) return nearest;
    return __uint_as_float(fabs(x) > fabs(double(nearest)) ? bits + 1 : bits - 1);
}

template <class Number> KS_INLINE double squared(Number x) { return double(x) * double(x); }
template <class Real> KS_INLINE double squared(complex<Real> z) { return squared(z.re) + squared(z.im); }

template <class Number> KS_INLINE Number widen(Number x) { return x; }
KS_INLINE double widen(float x) { return x; }
KS_INLINE complex<double> widen(complex<float> z) { return z; }
