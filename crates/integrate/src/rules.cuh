// Each rule as a term for sample `i` of `n`, in double. `rule.rs` has the same weights for the CPU.
//
// `y` is a window around the sample, and `h(j)` is the width of the interval from `y[j]` to `y[j + 1]`. A thread
// holds whole pairs of samples, so the compiler knows the parity of `i`.

template <class Number> KS_INLINE double widen(Number value) { return value; }
template <class Real> KS_INLINE complex<double> widen(complex<Real> value) { return value; }
using Area = decltype(widen(Y()));

// Even spacing is 1 until the term is scaled, so that every weight is a constant.
struct UnitWidths {
    KS_INLINE double operator()(int) const { return 1; }
    KS_INLINE double over(double top, double bottom) const { return top / bottom; }
};

template <class Number> KS_INLINE double distance(Number from, Number to) { return double(to) - double(from); }
// Timestamps differ by much less than a double can tell at their size.
template <class Integer> KS_INLINE double exact_distance(Integer from, Integer to) {
    const unsigned long long low = from, high = to;
    return to < from ? -double(low - high) : double(high - low);
}
KS_INLINE double distance(long long from, long long to) { return exact_distance(from, to); }
KS_INLINE double distance(unsigned long long from, unsigned long long to) { return exact_distance(from, to); }

// Two steps of Newton's method on the hardware's estimate. A true division would add a branch and a call to each use.
KS_INLINE double reciprocal(double x) {
#ifdef __KERNSMITH_CPU__
    return 1 / x;
#else
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    estimate = fma(estimate, fma(-x, estimate, 1.0), estimate);
    return fma(estimate, fma(-x, estimate, 1.0), estimate);
#endif
}

template <class Positions> struct Widths {
    Positions x;
    KS_INLINE double operator()(int j) const { return distance(x[j], x[j + 1]); }
    KS_INLINE double over(double top, double bottom) const { return top * reciprocal(bottom); }
};
template <class Positions> KS_INLINE Widths<Positions> widths(Positions x) { return {x}; }

#define RULE template <class Samples, class Spacing> KS_INLINE Area

RULE under_line(Samples y, Spacing h, int j) { return (widen(y[j]) + widen(y[j + 1])) * (0.5 * h(j)); }

RULE panel(Samples y, Spacing h) {
    const double a = h(0), b = h(1), sum = a + b, product = a * b;
    const Area y0 = widen(y[0]), y1 = widen(y[1]), y2 = widen(y[2]);
    const double scale = h.over(sum, 6 * product), ends = sum * (1.0 / 3);
    const double first = scale * b * (2 * a - b), middle = scale * sum * sum, last = scale * a * (2 * b - a);
    const bool empty = product == 0;
    return y0 * (empty ? ends : first) + y1 * (empty ? 0 : middle) + y2 * (empty ? ends : last);
}

// The interval after the sample, under the parabola through its two neighbours.
RULE tail(Samples y, Spacing h) {
    const double a = h(-1), b = h(0), of_first = a == 0 ? 0 : h.over(b, 6 * a);
    const double of_both = a + b == 0 ? 0 : h.over(b, a + b);
    return widen(y[-1]) * (-b * of_first * of_both) + widen(y[0]) * (of_first * (b + 3 * a)) +
           widen(y[1]) * (of_both * (2 * b + 3 * a) * (1.0 / 6));
}

RULE trapezoid(Samples y, Spacing h, ks::Index, ks::Index) { return y.ahead > 0 ? under_line(y, h, 0) : Area(0); }

RULE simpson_first(Samples y, Spacing h, ks::Index i, ks::Index n) {
    if (i & 1) return 0;
    return y.ahead > 1 ? panel(y, h) : trapezoid(y, h, i, n);
}

RULE simpson(Samples y, Spacing h, ks::Index i, ks::Index n) {
    if (i & 1) return 0;
    if (y.ahead > 1) return panel(y, h);
    return y.ahead == 1 && y.behind > 0 ? tail(y, h) : trapezoid(y, h, i, n);
}

RULE simpson_last(Samples y, Spacing h, ks::Index i, ks::Index n) {
    if ((i ^ n) & 1) return y.ahead > 1 ? panel(y, h) : Area(0);
    return !(i & 1) && y.behind == 0 ? under_line(y, h, 0) : Area(0);
}

RULE simpson_avg(Samples y, Spacing h, ks::Index i, ks::Index n) {
    const double share = n & 1 ? 1 : 0.5;
    if (i & 1) return y.ahead > 1 && !(n & 1) ? panel(y, h) * 0.5 : Area(0);
    const Area first = simpson_first(y, h, i, n) * share;
    return y.behind == 0 && !(n & 1) ? first + under_line(y, h, 0) * 0.5 : first;
}

KS_INLINE double romberg_weight(const double* weights, ks::Index i, ks::Index n) {
    return weights[i & 1 ? 0 : __ffsll(i | (n - 1)) - 1];
}

// The running rules give the interval that starts at `y[j]`, which is number `i + j`.
RULE running_trapezoid(Samples y, Spacing h, ks::Index, ks::Index, int j) { return under_line(y, h, j); }

// The first interval of a pair looks ahead. The second looks back, and so does a last one that has no partner.
RULE running_simpson(Samples y, Spacing h, ks::Index i, ks::Index, int j) {
    const bool ahead = !((i + j) & 1) && y.ahead > j + 1;
    const auto half = [&](int from, int to, int beyond, double far) {
        const double near = h(j), scale = h.over(near, far * (near + far)), p = scale * far, q = scale * near;
        return (widen(y[from]) * (3 - p) + widen(y[to]) * (3 + p + q) - widen(y[beyond]) * q) * (near * (1.0 / 6));
    };
    return ahead ? half(j, j + 1, j + 2, h(j + 1)) : half(j + 1, j, j - 1, h(j - 1));
}

// Raises `fault` if interval `j` lies inside the line and has no positive width.
template <class Spacing> KS_INLINE Spacing rising(Spacing h, int j, int* fault) {
    if (h(j) <= 0 && h.x.ahead > j && h.x.behind >= -j) *static_cast<volatile int*>(fault) = 1;
    return h;
}

#undef RULE
