// Binary search in NumPy's sort order. The text before it defines the types Entry, Query and
// Common, in which the two are compared.
#pragma once
#include "pg/math/operations.cuh"

namespace pg {
template <class T> PG_DEVICE bool sorts_before(T a, T b) {
    if constexpr (is_complex<T>) {
        const auto nans = [](T z) { return 2 * op::isnan(z.real()) + op::isnan(z.imag()); };
        if (nans(a) != nans(b))
            return nans(a) < nans(b);
        return a.real() < b.real() || (!(b.real() < a.real()) && a.imag() < b.imag());
    } else {
        return a < b || (b != b && a == a);
    }
}

template <class T> PG_DEVICE auto comparable(T x) { return widen(cast<Common>(x)); }

// How many entries come before the query, or with `right`, do not come after it.
template <class T> PG_DEVICE i64 search(const Entry *entries, i64 count, T query, bool right) {
    i64 low = 0;
    while (count > 0) {
        const i64 half = count / 2;
        const T entry = comparable(entries[low + half]);
        const bool passed = right ? !sorts_before(query, entry) : sorts_before(entry, query);
        low += passed ? half + 1 : 0;
        count = passed ? count - half - 1 : half;
    }
    return low;
}
} // namespace pg
