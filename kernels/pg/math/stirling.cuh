// Stirling's series, for ratios of gamma functions whose logarithms would cancel.
#pragma once
#include "pg/types.cuh"

namespace pg::math {
// From here on the series below is good to 1e-14.
constexpr f64 STIRLING_START = 10;

// log(gamma(x)) less its leading terms, (x - 1/2) log(x) - x + log(2 pi) / 2.
PG_DEVICE f64 stirling_tail(f64 x) {
    const f64 r = 1 / x, s = r * r;
    const f64 rest = 1.0 / 1680 - s * (1.0 / 1188 - s * (691.0 / 360360));
    return r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * rest)));
}

// log |gamma(x + step) / gamma(x)|
PG_DEVICE f64 log_rising(f64 x, f64 step) {
    const f64 end = x + step;
    if (x < STIRLING_START || end < STIRLING_START)
        return ::lgamma(end) - ::lgamma(x);
    return (end - 0.5) * ::log1p(step / x) + step * (::log(x) - 1) +
           (stirling_tail(end) - stirling_tail(x));
}
} // namespace pg::math
