// One sample of a B-spline: which coefficients it takes, and with what weights.
// The text before it defines In, its form in memory Stored, Real, Index, ORDER and RANK.
#pragma once
#include "pg/abi/sampling.h"
#include "pg/boundary.cuh"

constexpr int TAPS = ORDER + 1;
// No tap of a coordinate this far outside is within the array, so any further is the same.
constexpr int FAR = TAPS + 1;

// Where a coordinate lies along one axis.
struct Place {
    Index first;   // tap
    Real fraction; // of the way from one knot to the next
    bool is_sure;  // if so, a `first` that is within the array has not come there by overflow
};

// The place of x + padding. The knots of odd orders are at the integers, and those of even orders
// half way between them.
template <class Float> PG_DEVICE Place place_of(Float x, int padding) {
    constexpr Float HALF = ORDER % 2 ? 0 : 0.5;
    const Float moved = ORDER % 2 ? x : x + HALF;
    const int to_first = padding - ORDER / 2;
    Place place;
    Float knot;
    if constexpr (same<Float, f64> && sizeof(Index) == 4) {
        // Converting float64 is slow. In a sum with this, the floor of a number is the low word.
        constexpr f64 LIFT = 0x1.8p52;
        const f64 lift = LIFT + to_first;
#ifdef PG_CPU
        const f64 lifted = floor(moved) + lift;
#else
        const f64 lifted = __dadd_rd(moved, lift);
#endif
        knot = lifted - lift;
        place.first = __double2loint(lifted);
        place.is_sure = __double2hiint(lifted) == __double2hiint(LIFT);
    } else {
        // These conversions stop at the limits of their types.
        wrapping<Index> whole = sizeof(Index) == 8 ? __double2ll_rd(moved) : __float2int_rd(moved);
        if constexpr (ORDER % 2 == 0 && same<Float, f32>)
            whole -= Float(Index(whole)) - HALF > x; // the sum was rounded up, unlike SciPy's
        knot = Index(whole);
        place.first = whole + to_first;
        place.is_sure = x == x;
    }
    place.fraction = ORDER % 2 ? x - knot : x - knot + HALF;
    return place;
}

// Each tap's weight as a polynomial in the fraction, by the recurrence of Cox and de Boor.
struct Basis {
    f64 terms[TAPS][TAPS]; // by tap and power
    __device__ constexpr Basis() : terms{{1}} {
        for (int order = 1; order <= ORDER; order++)
            for (int tap = order; tap >= 0; tap--)
                for (int power = order; power >= 0; power--) {
                    f64 sum = (tap + 1) * terms[tap][power];
                    sum -= power ? terms[tap][power - 1] : 0;
                    sum += tap ? (order - tap) * terms[tap - 1][power] : 0;
                    sum += tap && power ? terms[tap - 1][power - 1] : 0;
                    terms[tap][power] = sum / order;
                }
    }
};

PG_DEVICE void weights_of(Real fraction, Real (&weights)[TAPS]) {
    constexpr Basis basis;
#pragma unroll
    for (int tap = 0; tap < TAPS; tap++) {
        weights[tap] = Real(basis.terms[tap][ORDER]);
#pragma unroll
        for (int power = ORDER - 1; power >= 0; power--)
            weights[tap] = fma(weights[tap], fraction, Real(basis.terms[tap][power]));
    }
    // As in SciPy, the two add up to exactly one, which keeps a flat region at its value.
    if constexpr (ORDER == 1)
        weights[1] = 1 - weights[0];
}

// array[k], with the array left in registers though k is not known when this is compiled.
template <class T> PG_DEVICE T pick(const T (&array)[TAPS], int k) {
    T value = array[0];
#pragma unroll
    for (int other = 1; other < TAPS; other++)
        value = k == other ? array[other] : value;
    return value;
}

// The taps of one sample. Near an edge, a negative offset stands for the fill.
template <bool is_near_edge> struct Taps {
    Real weights[RANK][TAPS];
    Index offsets[RANK][TAPS];
    Real fill;

    PG_DEVICE Real sum(const Stored *first) const {
        if constexpr (ORDER == 1 && same<Real, f64>)
            return sum_in_order(first);
        else
            return sum_from<0>(first, false);
    }

  private:
    PG_DEVICE Real load(const Stored *at, bool is_fill) const {
        return is_near_edge && is_fill ? fill : Real(In(*at));
    }

    // The loops of the last axes are unrolled, and those around them only while the code is short.
    static constexpr int UNROLLED_AXES = is_near_edge ? 1 + (ORDER < 4) : ORDER < 4 ? 3 : 2;

    template <int axis> PG_DEVICE Real sum_from(const Stored *at, bool is_fill) const {
        if constexpr (axis == RANK) {
            return load(at, is_fill);
        } else {
            const auto term = [&](int k) {
                const Index offset = pick(offsets[axis], k);
                return sum_from<axis + 1>(at + offset, is_fill || offset < 0);
            };
            if constexpr (ORDER == 0)
                return term(0);
            Real total = 0;
            if constexpr (RANK - axis <= UNROLLED_AXES) {
#pragma unroll
                for (int k = 0; k < TAPS; k++)
                    total = fma(term(k), weights[axis][k], total);
            } else {
#pragma unroll 1
                for (int k = 0; k < TAPS; k++)
                    total = fma(term(k), pick(weights[axis], k), total);
            }
            return total;
        }
    }

    // Linear interpolation of integers often lands half way between two of them. To round each such
    // result the way SciPy does takes the same products and sums in the same order.
    PG_DEVICE Real sum_in_order(const Stored *first) const {
        Real total = 0;
#pragma unroll 8
        for (int corner = 0; corner < 1 << RANK; corner++) {
            const Stored *at = first;
            bool is_fill = false;
#pragma unroll
            for (int axis = 0; axis < RANK; axis++) {
                const Index offset = pick(offsets[axis], corner >> (RANK - 1 - axis) & 1);
                at += offset;
                is_fill |= offset < 0;
            }
            Real term = load(at, is_fill);
#pragma unroll
            for (int axis = 0; axis < RANK; axis++)
                term *= pick(weights[axis], corner >> (RANK - 1 - axis) & 1);
            total += term;
        }
        return total;
    }
};

// The coordinate within or near the array that x stands for, or NaN if it has none. A coordinate
// between the last element and its repetition stays where it is, and its taps are folded instead.
PG_DEVICE f64 folded(int mode, f64 x, f64 extent) {
    if (x >= 0 && x <= extent - 1)
        return x;
    if (mode == PG_MODE_CONSTANT)
        return not_a_number<f64>();
    if (mode == PG_MODE_NEAREST || mode == PG_MODE_GRID_CONSTANT)
        return x;
    if (extent == 1)
        return x == x ? 0 : x;
    const bool ends_coincide = mode == PG_MODE_MIRROR || mode == PG_MODE_WRAP;
    const bool turns = mode == PG_MODE_MIRROR || mode == PG_MODE_REFLECT;
    const f64 span = extent - ends_coincide, period = turns ? 2 * span : span;
    const f64 rest = fma(-trunc(x / period), period, x);
    if (!turns)
        return x < 0 ? rest + period : rest;
    if (x < 0)
        return rest < -span || (ends_coincide && rest == -span) ? rest + period
                                                                : -rest - !ends_coincide;
    return rest >= extent ? period - rest - !ends_coincide : rest;
}

// Fills in one axis of the taps for any coordinate. Returns false if the sample is just the fill.
PG_DEVICE bool find_taps(int mode, f64 x, const pg_sampled_axis &axis, Real (&weights)[TAPS],
                         Index (&offsets)[TAPS]) {
    const pg_boundary rule = mode == PG_MODE_GRID_CONSTANT ? PG_CONSTANT
                             : mode == PG_MODE_NEAREST     ? PG_EDGE
                             : mode == PG_MODE_REFLECT     ? PG_SYMMETRIC
                             : mode == PG_MODE_GRID_WRAP   ? PG_WRAP
                                                           : PG_REFLECT;
    const f64 extent = axis.extent;
    x = folded(mode, x, extent);
    const bool is_nan = x != x;
    if (!axis.extent || (is_nan && rule != PG_EDGE && rule != PG_CONSTANT))
        return false;
    const Place place = place_of(fmin(fmax(x, f64(-FAR)), extent + FAR), 0);
    weights_of(is_nan ? Real(x) : place.fraction, weights);
#pragma unroll
    for (int k = 0; k < TAPS; k++)
        offsets[k] =
            position_within<Index>(rule, place.first + k, axis.extent) * Index(axis.stride);
    return true;
}
