// One reducer for each row of src/engine/reducers.def. A reducer is the rule of a reduction, such
// as sum or argmax, as a struct that holds a partial result: it starts empty, takes elements,
// merges with another and gives a result.
#pragma once
#include "pg/math/operations.cuh"
#include "pg/math/scaled.cuh"

namespace pg {
// A long running sum of floats drifts, as each small term is rounded to a large total. So a thread
// sums this many terms from zero, and then adds that run to the earlier ones.
constexpr int RUN_LENGTH = 32;
} // namespace pg

namespace pg::reducer {
template <class T> PG_DEVICE T extreme(bool highest) {
    if constexpr (is_complex<T>)
        return T(1, 1) * extreme<typename T::value_type>(highest);
    else if constexpr (is_float<T>)
        return highest ? infinity<T>() : -infinity<T>();
    else if constexpr (is_bool<T>)
        return highest;
    else
        return T((highest ? ~0ull : 0) ^ (is_signed<T> ? 1ull << (8 * sizeof(T) - 1) : 0));
}

#define PG_FOLD(name, operation, identity)                                                         \
    template <class T> struct name {                                                               \
        T value = identity;                                                                        \
        PG_DEVICE void take(T x) { value = op::operation(value, x); }                              \
        PG_DEVICE void merge(name other) { take(other.value); }                                    \
        PG_DEVICE T result() const { return value; }                                               \
    };
PG_FOLD(sum, add, T(0))
// NumPy's sum starts from +0, and so is never -0, unless `initial` takes the place of that +0. This
// one is for that case: adding -0 changes nothing, not even a -0.
PG_FOLD(signed_sum, add, op::negative(T(0)))
PG_FOLD(wrapping_prod, multiply, T(1))
PG_FOLD(max, maximum, extreme<T>(false))
PG_FOLD(min, minimum, extreme<T>(true))
PG_FOLD(nanmax, fmax, is_integer<T> ? extreme<T>(false) : T(not_a_number<f32>()))
PG_FOLD(nanmin, fmin, is_integer<T> ? extreme<T>(true) : T(not_a_number<f32>()))
PG_FOLD(bitwise_and, bitwise_and, T(~0ull))
PG_FOLD(bitwise_or, bitwise_or, T(0))
PG_FOLD(bitwise_xor, bitwise_xor, T(0))
PG_FOLD(logaddexp, logaddexp, -infinity<T>())
PG_FOLD(logaddexp2, logaddexp2, -infinity<T>())
PG_FOLD(hypot, hypot, T(0))
PG_FOLD(gcd, gcd, T(0))
#undef PG_FOLD

template <class T> struct scaled_prod {
    Scaled<T> value = Scaled<T>(T(1));
    PG_DEVICE void take(T x) { value = value * Scaled<T>(x); }
    PG_DEVICE void merge(scaled_prod other) { value = value * other.value; }
    PG_DEVICE T result() const { return T(value); }
};
template <class T>
using prod = typename choose<is_integer<T>, wrapping_prod<T>, scaled_prod<T>>::type;

// The first position of the extreme value, where a NaN is more extreme than any number.
template <class T, bool highest> struct position_of {
    T value = extreme<T>(!highest);
    i64 position = ~0ull >> 1;
    PG_DEVICE void take(T x, i64 at) {
        if (highest ? op::less(x, value) : op::less(value, x)) // as nearly all elements are
            return;
        const bool better = highest ? op::less(value, x) : op::less(x, value);
        const bool earlier = at < position;
        if (op::isnan(x) ? !op::isnan(value) || earlier : better || (x == value && earlier))
            value = x, position = at;
    }
    PG_DEVICE void merge(position_of other) { take(other.value, other.position); }
    PG_DEVICE i64 result() const { return position; }
};
template <class T> using argmax = position_of<T, true>;
template <class T> using argmin = position_of<T, false>;

// The sum of squared distances from the mean, in one pass (Welford; Chan, Golub and LeVeque for the
// merge), for a real T. The mean is relative to the first element, so a large one costs no digits.
template <class T, bool skips_nan> struct deviations {
    T count = 0, origin = 0, mean = 0, total = 0;
    PG_DEVICE void take(T x) {
        if (skips_nan && x != x)
            return;
        origin = count == 0 ? x : origin;
        count += 1;
        const T distance = (x - origin) - mean, step = per_element(distance);
        mean += step;
        total = ::fma(distance, distance - step, total);
    }
    PG_DEVICE T per_element(T x) const {
#ifndef PG_CPU
        if constexpr (same<T, f32>) { // two instructions, and within two units in the last place
            f32 share;
            asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(share) : "f"(count));
            return x * share;
        }
#endif
        return x / count;
    }
    PG_DEVICE void merge(deviations other) {
        if (count == 0) {
            *this = other;
        } else if (other.count != 0) {
            const T distance = (other.origin - origin) + (other.mean - mean), own = count;
            count += other.count;
            const T step = distance * per_element(other.count);
            total += other.total + step * own * distance;
            mean += step;
        }
    }
    PG_DEVICE T result() const { return total; }
};
template <class T> using squared_deviations = deviations<T, false>;
template <class T> using nan_squared_deviations = deviations<T, true>;
} // namespace pg::reducer
