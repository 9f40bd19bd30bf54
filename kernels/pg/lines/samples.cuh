// What the filters along lines share: their arithmetic, and the samples beyond a line's ends.
#pragma once
#include "pg/abi/lines.h"
#include "pg/boundary.cuh"
#include "pg/shared.cuh"

namespace pg {
template <class T> PG_DEVICE T multiply_add(T a, T b, T c) {
    if constexpr (is_complex<T>)
        return T(fma(a.real(), b.real(), fma(-a.imag(), b.imag(), c.real())),
                 fma(a.real(), b.imag(), fma(a.imag(), b.real(), c.imag())));
    else
        return fma(a, b, c);
}

template <class T> PG_DEVICE T clamped(T value, T least, T most) {
    return value < least ? least : value > most ? most : value;
}

// The sample at any position of a line, of which sample(i) gives those within it. `rule` is a
// pg_boundary or a pg_extension.
template <class T, class Sample>
PG_DEVICE T extended(int rule, i64 position, i64 length, T fill, Sample sample) {
    if (rule <= PG_CONSTANT || u64(position) < u64(length)) {
        const i64 within = position_within(pg_boundary(rule), position, length);
        return within < 0 ? fill : sample(within);
    }
    // Both ends are alike, seen from the near one.
    const bool is_before = position < 0;
    const i64 last = length - 1, distance = is_before ? -position : position - last;
    const auto inward = [&](i64 steps) { return sample(is_before ? steps : last - steps); };
    if (rule == PG_ANTISYMMETRIC) {
        const i64 phase = (distance - 1) % (2 * length);
        return phase < length ? T(-inward(phase)) : inward(2 * length - 1 - phase);
    }
    const T near = inward(0), rise = near - inward(rule == PG_END_SLOPE && last ? 1 : last);
    if (!last)
        return near;
    if (rule != PG_ANTIREFLECT)
        return near + cast<T>(distance) * (rule == PG_END_SLOPE ? rise : rise / cast<T>(last));
    const i64 periods = (distance - 1) / (2 * last), phase = distance - periods * 2 * last;
    const T value = phase <= last ? near + near - inward(phase) //
                                  : inward(2 * last - phase) + rise + rise;
    return periods ? value + cast<T>(2 * periods) * rise : value;
}
} // namespace pg
