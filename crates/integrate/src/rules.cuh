// Each rule as a term for sample `i` of `n`, in double. `rule.rs` has the same weights for the CPU.
//
// `y` is a window around the sample, and `h(j)` is the width of the interval from `y[j]` to `y[j + 1]`. A thread
// holds whole pairs of samples, so the compiler knows the parity of `i`.

// No lane relies on lock-step, which would slow the CPU.
#define KERNSMITH_NO_LOCKSTEP

template <class Number> KS_INLINE double widen(Number value) { return value; }
template <class Real> KS_INLINE complex<double> widen(complex<Real> value) { return value; }
using Area = decltype(widen(Y()));

// Even spacing is 1 until the term is scaled, so that every weight is a constant.
struct UnitWidths {
    KS_INLINE double operator()(int) const { return 1; }
    KS_INLINE double inverse(double value, bool = false) const { return 1 / value; }
};

template <class Number> KS_INLINE double distance(Number from, Number to) { return double(to) - double(from); }
// Timestamps differ by much less than a double can tell at their size.
template <class Integer> KS_INLINE double exact_distance(Integer from, Integer to) {
    const unsigned long long low = from, high = to;
    return to < from ? -double(low - high) : double(high - low);
}
KS_INLINE double distance(long long from, long long to) { return exact_distance(from, to); }
KS_INLINE double distance(unsigned long long from, unsigned long long to) { return exact_distance(from, to); }

// 1 / x, or 0 if `skip`. One cubic step on the hardware's estimate: a true division would add a branch and a call.
KS_INLINE double reciprocal(double x, bool skip) {
#ifdef __KERNSMITH_CPU__
    return skip ? 0 : 1 / x;
#else
    double estimate;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));
    estimate = __hiloint2double(skip ? 0 : __double2hiint(estimate), 0);
    const double error = fma(-x, estimate, 1.0);
    return fma(estimate, fma(error, error, error), estimate);
#endif
}

template <class Positions> struct Widths {
    Positions x;
    KS_INLINE double operator()(int j) const { return distance(x[j], x[j + 1]); }
    KS_INLINE double inverse(double value, bool skip = false) const { return reciprocal(value, skip); }
};
template <class Positions> KS_INLINE Widths<Positions> widths(Positions x) { return {x}; }

// Both sides are worked out first. A branch would keep neighbouring terms from overlapping and from sharing work.
KS_INLINE double pick(bool first, double one, double other) { return first ? one : other; }
KS_INLINE complex<double> pick(bool first, complex<double> one, complex<double> other) {
    return {pick(first, one.re, other.re), pick(first, one.im, other.im)};
}

// Adding this, unlike +0, changes no sum, so the compiler drops the addition.
KS_INLINE Area nothing() { return -Area(0); }

#define RULE template <class Samples, class Spacing> KS_INLINE Area

RULE under_line(Samples y, Spacing h, int j) { return (widen(y[j]) + widen(y[j + 1])) * (0.5 * h(j)); }

// `share` of the two intervals from the sample, or of the two around it. An empty interval is treated as in SciPy.
RULE panel(Samples y, Spacing h, double share, bool around = false) {
    const auto sample = [&](int j) { return pick(around, widen(y[j - 1]), widen(y[j])); };
    const double a = pick(around, h(-1), h(0)), b = pick(around, h(0), h(1)), sum = a + b, product = a * b;
    const double scale = sum * h.inverse(product, product == 0), base = product == 0 ? 2 : 3;
    const double first = base - b * scale, middle = sum * scale, last = base - a * scale;
    return (sample(0) * first + sample(1) * middle + sample(2) * last) * (sum * (share / 6));
}

// The interval after the sample, under the parabola through its two neighbours.
RULE tail(Samples y, Spacing h) {
    const double a = h(-1), b = h(0), of_first = b * h.inverse(6 * a, a == 0);
    const double of_both = b * h.inverse(a + b, a + b == 0);
    return widen(y[-1]) * (-b * of_first * of_both) + widen(y[0]) * (of_first * (b + 3 * a)) +
           widen(y[1]) * (of_both * (2 * b + 3 * a) * (1.0 / 6));
}

RULE trapezoid(Samples y, Spacing h, ks::Index, ks::Index) { return y.ahead > 0 ? under_line(y, h, 0) : nothing(); }

RULE simpson_first(Samples y, Spacing h, ks::Index i, ks::Index n, double share = 1) {
    if (i & 1) return nothing();
    return y.ahead > 1 ? panel(y, h, share) : trapezoid(y, h, i, n) * share;
}

RULE simpson(Samples y, Spacing h, ks::Index i, ks::Index n) {
    if (i & 1) return nothing();
    if (y.ahead > 1) return panel(y, h, 1);
    return y.ahead == 1 && y.behind > 0 ? tail(y, h) : trapezoid(y, h, i, n);
}

// The odd samples take the panels, whatever the parity of `n`.
RULE simpson_last(Samples y, Spacing h, ks::Index i, ks::Index n, double share = 1) {
    if (i & 1) return y.ahead > 0 ? panel(y, h, share, n & 1) : nothing();
    return y.behind == 0 && !(n & 1) ? under_line(y, h, 0) * share : nothing();
}

RULE simpson_avg(Samples y, Spacing h, ks::Index i, ks::Index n) {
    return simpson_first(y, h, i, n, 0.5) + simpson_last(y, h, i, n, 0.5);
}

KS_INLINE double romberg_weight(const double* weights, ks::Index i, ks::Index n) {
    return weights[i & 1 ? 0 : __ffsll(i | (n - 1)) - 1];
}

// The running rules give the interval that starts at `y[j]`, which is number `i + j`.
RULE running_trapezoid(Samples y, Spacing h, ks::Index, ks::Index, int j) { return under_line(y, h, j); }

// The first interval of a pair looks ahead. The second looks back, and so does a last one that has no partner.
RULE running_simpson(Samples y, Spacing h, ks::Index i, ks::Index, int j) {
    const bool ahead = !((i + j) & 1) && y.ahead > j + 1;
    const auto sample = [&](int forward, int backward) { return pick(ahead, widen(y[forward]), widen(y[backward])); };
    const double near = h(j), far = pick(ahead, h(j + 1), h(j - 1));
    const double of_both = near * h.inverse(near + far), of_far = near * h.inverse(far);
    const Area outer = sample(j, j + 1) * (3 - of_both) - sample(j + 2, j - 1) * (of_both * of_far);
    return (outer + sample(j + 1, j) * (3 + of_far)) * (near * (1.0 / 6));
}

// Raises `fault` if interval `j` lies inside the line and has no positive width.
template <class Spacing> KS_INLINE Spacing rising(Spacing h, int j, int* fault) {
    if (h(j) <= 0 && h.x.ahead > j && h.x.behind >= -j) *static_cast<volatile int*>(fault) = 1;
    return h;
}

#undef RULE
