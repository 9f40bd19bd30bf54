// What a window makes of its elements. The text before it defines the REDUCER, the types In and Out
// of the arrays, the type Work in which it computes, and the type of a Weight.
#pragma once
#include "pg/abi/windows.h"
#include "pg/types.cuh"

namespace pg::windows {
constexpr bool IS_BOX = REDUCER >= PG_WINDOW_MEAN && REDUCER <= PG_WINDOW_MAXIMUM;
constexpr bool IS_EXTREMUM = REDUCER >= PG_WINDOW_MINIMUM;
constexpr bool IS_RAISED = REDUCER >= PG_WINDOW_RAISED_MINIMUM;
constexpr bool IS_MASKED = IS_EXTREMUM && !IS_BOX && !IS_RAISED;
constexpr bool IS_MINIMUM = REDUCER == PG_WINDOW_MINIMUM || REDUCER == PG_WINDOW_MASKED_MINIMUM ||
                            REDUCER == PG_WINDOW_RAISED_MINIMUM;
constexpr bool CAN_PAIR = REDUCER == PG_WINDOW_SUM && !is_complex<Weight> && !is_integer<Work>;

// A number among a kernel's arguments. Those are aligned to 8 bytes, too few for a complex128.
template <class T> PG_DEVICE T argument_at(const u64 *words, i64 index = 0) {
    if constexpr (same<T, c128>)
        return T(argument_at<f64>(words, 2 * index), argument_at<f64>(words, 2 * index + 1));
    else
        return reinterpret_cast<const T *>(words)[index];
}

struct Tap {
    Weight weight;
    bool is_first; // of those that are present
};

// The total of no elements. Extrema pass over NaN, so they are NaN only if all elements are.
template <class T> PG_DEVICE T nothing() {
    if constexpr (!IS_EXTREMUM)
        return T(0);
    else if constexpr (is_float<T>)
        return not_a_number<T>();
    else
        return IS_MINIMUM ? 0x7fffffff : -0x7fffffff - 1;
}

template <class T> PG_DEVICE T join(T a, T b) {
    if constexpr (!IS_EXTREMUM)
        return a + b;
    else if constexpr (is_float<T>)
        return IS_MINIMUM ? ::fmin(a, b) : ::fmax(a, b);
    else
        return (IS_MINIMUM ? a < b : a > b) ? a : b;
}

// total + x * weight. A result that will be truncated is rounded twice, as SciPy's is.
template <class T, class W> PG_DEVICE T multiply_add(T x, W weight, T total) {
    if constexpr (is_complex<W>)
        return multiply_add(T(-x.imag(), x.real()), weight.imag(),
                            multiply_add(x, weight.real(), total));
    else if constexpr (is_complex<T>)
        return T(multiply_add(x.real(), weight, total.real()),
                 multiply_add(x.imag(), weight, total.imag()));
    else if constexpr (is_integer<T>)
        return T(wrapping<T>(total) + wrapping<T>(x) * wrapping<T>(weight));
    else if constexpr (is_integer<Out>)
        return total + x * weight;
    else
        return ::fma(x, weight, total);
}

// a + b or a - b, in one instruction and with no branch.
template <class T> PG_DEVICE T add_signed(T a, T b, float sign) {
    if constexpr (is_complex<T>)
        return T(add_signed(a.real(), b.real(), sign), add_signed(a.imag(), b.imag(), sign));
    else if constexpr (is_float<T>)
        return ::fma(b, T(sign), a);
    else
        return a + b * T(sign);
}

template <class W> PG_DEVICE bool is_present(W weight, bool skips_zeros) {
    if constexpr (IS_RAISED)
        return weight == weight;
    else if constexpr (is_complex<W>)
        return is_present(weight.real(), skips_zeros) || is_present(weight.imag(), skips_zeros);
    else if constexpr (is_float<W>)
        return !skips_zeros || !(::fabs(weight) <= W(PG_NEGLIGIBLE_WEIGHT));
    else
        return !skips_zeros || weight != 0;
}

template <class T> PG_DEVICE T take(T total, T x, Tap tap) {
    if constexpr (!IS_EXTREMUM) {
        return multiply_add(x, tap.weight, total);
    } else if constexpr (!IS_RAISED) {
        return join(total, x);
    } else if constexpr (is_integer<In>) {
        // SciPy raises the first element as a double, and the others in their own type.
        const T height = cast<T>(tap.weight);
        const auto sum = wrapping<In>(cast<In>(x)) + wrapping<In>(cast<In>(height));
        return join(total, tap.is_first ? x + height : cast<T>(In(sum)));
    } else {
        return join(total, x + tap.weight);
    }
}

// A division for the price of three multiplications, if the compiler knows the count. The second
// step makes the mean of equal elements exact.
template <class T> PG_DEVICE T mean_of(T total, i64 count) {
    if constexpr (is_complex<T>) {
        return T(mean_of(total.real(), count), mean_of(total.imag(), count));
    } else if constexpr (is_integer<T>) {
        return total / T(count);
    } else {
        const T share = 1 / T(count), rough = total * share, rest = ::fma(-rough, T(count), total);
        return rest == rest ? ::fma(rest, share, rough) : rough;
    }
}

template <class T> PG_DEVICE T finish(T total, i64 taps) {
    if constexpr (REDUCER == PG_WINDOW_MEAN)
        return mean_of(total, taps);
    else
        return total;
}

// SciPy truncates to a bool as to any other byte.
template <class T> PG_DEVICE Out as_result(T value) {
    if constexpr (is_bool<Out> && !same<T, i64>)
        return cast<u8>(value) != 0;
    else
        return cast<Out>(value);
}
} // namespace pg::windows
