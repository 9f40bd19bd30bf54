// For the C that pygpu/_peers/cupy/scalar_code/ makes of a Python function.
#pragma once
#include "cupy/carray.cuh"
#include "pg/math/operations.cuh"

namespace pg {
template <class T> PG_DEVICE T from_element(T x) { return x; }
PG_DEVICE f16 from_element(float16 x) { return x.stored; }

// There is nowhere to report an integer's negative power, so it is rounded to zero, as in CuPy.
template <class T> PG_DEVICE T scalar_power(T x, T y) {
    if constexpr (is_signed<T>)
        if (y < 0)
            return x == 1 || x == -1 ? (y % 2 ? x : T(1)) : T(0);
    return op::power(Reporter{}, x, y);
}
} // namespace pg
