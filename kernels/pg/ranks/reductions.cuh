// NumPy's reductions of one window of a generic filter. Each is a member of its name.
#pragma once
#include "pg/types.cuh"

namespace pg {
// `x` gives COUNT doubles. With SKIPS_NAN, these are the functions whose names start with "nan".
template <int COUNT, bool SKIPS_NAN, class Elements> struct Reductions {
    const Elements &x;

    PG_DEVICE f64 sum() const {
        return total([](f64 value) { return value; });
    }
    PG_DEVICE f64 prod() const {
        return fold(1, [](f64 a, f64 b) { return SKIPS_NAN && b != b ? a : a * b; });
    }
    PG_DEVICE f64 mean() const { return sum() / count(); }
    PG_DEVICE f64 var() const {
        const f64 centre = mean();
        // This is compiled as a snippet is, where a plain product would fuse with the sum.
        return total([=](f64 value) { return __dmul_rn(value - centre, value - centre); }) /
               count();
    }
    PG_DEVICE f64 std() const { return ::sqrt(var()); }
    PG_DEVICE f64 min() const {
        return fold(x[0], [](f64 a, f64 b) { return b < a || yields(a, b) ? b : a; });
    }
    PG_DEVICE f64 max() const {
        return fold(x[0], [](f64 a, f64 b) { return b > a || yields(a, b) ? b : a; });
    }
    PG_DEVICE f64 ptp() const { return max() - min(); }
    PG_DEVICE f64 count_nonzero() const {
        return total([](f64 value) { return f64(value != 0); });
    }
    PG_DEVICE f64 any() const { return count_nonzero() > 0; }
    PG_DEVICE f64 all() const { return count_nonzero() == COUNT; }
    PG_DEVICE f64 median() const {
        const int present = numbers();
        if (!present || (!SKIPS_NAN && present < COUNT))
            return not_a_number<f64>();
        const f64 upper = ranked(present / 2);
        return present % 2 ? upper : (ranked(present / 2 - 1) + upper) / 2;
    }

  private:
    // Whether a NaN makes the extreme so far, a, give way to b.
    static PG_DEVICE bool yields(f64 a, f64 b) { return SKIPS_NAN ? a != a : b != b; }

    template <class Step> PG_DEVICE f64 fold(f64 result, Step step) const {
        for (int k = 0; k < COUNT; k++)
            result = step(result, x[k]);
        return result;
    }
    PG_DEVICE int numbers() const {
        return int(fold(0, [](f64 a, f64 b) { return a + (b == b); }));
    }
    PG_DEVICE int count() const { return SKIPS_NAN ? numbers() : COUNT; }

    // NumPy adds up to 128 terms in this order, so a result truncates to the same integer.
    template <class Term> PG_DEVICE f64 total(Term term) const {
        const auto at = [&](int k) {
            const f64 value = x[k];
            return SKIPS_NAN && value != value ? 0 : term(value);
        };
        f64 s[8] = {};
        for (int k = 0; k < COUNT / 8 * 8; k += 8)
#pragma unroll
            for (int j = 0; j < 8; j++)
                s[j] += at(k + j);
        f64 result = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]));
        for (int k = COUNT / 8 * 8; k < COUNT; k++)
            result += at(k);
        return result;
    }

    // The number of this rank, by a quickselect that moves nothing. Each round counts around a
    // pivot, and finds the next one for either side: the candidate whose place has the greatest
    // hash, so that a sorted window takes as few rounds as any.
    PG_DEVICE f64 ranked(int rank) const {
        f64 pivot = fold(x[COUNT / 2], [](f64 a, f64 b) { return a == a ? a : b; });
        f64 low = not_a_number<f64>(), high = low; // that the result lies between; NaN is no limit
        for (;;) {
            int less = 0, equal = 0;
            u32 lower_hash = 0, upper_hash = 0;
            f64 lower = pivot, upper = pivot;
            for (int k = 0; k < COUNT; k++) {
                const f64 value = x[k];
                const u32 hash = u32(k + 1) * 0x9e3779b9u;
                less += value < pivot, equal += value == pivot;
                if (value < pivot && !(value <= low) && hash > lower_hash)
                    lower = value, lower_hash = hash;
                if (value > pivot && !(value >= high) && hash > upper_hash)
                    upper = value, upper_hash = hash;
            }
            if (rank < less && lower_hash)
                high = pivot, pivot = lower;
            else if (rank >= less + equal && upper_hash)
                low = pivot, pivot = upper;
            else
                return pivot;
        }
    }
};

template <int COUNT, bool SKIPS_NAN, class Elements>
PG_DEVICE Reductions<COUNT, SKIPS_NAN, Elements> reductions_of(const Elements &x) {
    return {x};
}
} // namespace pg
