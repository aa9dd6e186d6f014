// Makes the start value of a reduction or scan count once, however the work is cut up.
//
// A partial total starts as that value, and is "empty" until it holds a term. A neutral value does no harm there, so
// the tests for emptiness then compile to nothing. Any other value is left out of partial totals.
#pragma once

namespace ks {

// The compiler works this out, unless `combine` or the start value reads memory. Where `combine` commutes, a start value
// that keeps itself can be repeated without harm. Where it may not, no few values could show that.
KS_INLINE bool start_is_neutral() {
#ifdef KS_STRUCT_SUM
    return false;  // A struct has no values to try it on.
#else
    const auto keeps = [](Sum sum) { return combine(neutral(), sum) == sum && combine(sum, neutral()) == sum; };
    return COMMUTES && keeps(Sum(0)) && keeps(Sum(1)) && keeps(neutral());
#endif
}

// Combines two partial totals, of which either may be empty. If both are, it gives the first.
KS_INLINE Sum merge(Sum a, bool has_a, Sum b, bool has_b = true) {
    if ((has_a && has_b) || start_is_neutral()) return combine(a, b);
    return has_b ? b : a;
}

// Counts the start value into the total of all the terms of a reduction.
KS_INLINE Sum with_start(const Geometry& geometry, Sum total) {
    return start_is_neutral() ? total : merge(neutral(), true, total, geometry.elements > 0);
}

}  // namespace ks
