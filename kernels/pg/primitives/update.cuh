// element = update(element, value) at each offset, atomically and in no fixed order.
// The text before it defines Element, the values' type Given, `update`, and whether that ADDS,
// RAISES or LOWERS. Given is wider than Element only for floats and complex numbers.
#pragma once
#include "pg/abi/common.h"
#include "pg/math/operations.cuh"

namespace pg {
// The smallest atomic word has four bytes, so a narrower element shares one with its neighbours.
template <class T, class U, class Update>
PG_DEVICE void update_by_swapping(T *element, U value, Update update) {
    typedef wrapping<T> Unit;
    const u32 skip = u64(element) % sizeof(Unit), shift = 8 * skip;
    Unit *unit = reinterpret_cast<Unit *>(u64(element) - skip);
    const Unit mask = ~Unit(0) >> 8 * (sizeof(Unit) - sizeof(T));
    for (Unit seen = *static_cast<volatile Unit *>(unit);;) {
        const Unit own = seen >> shift & mask;
        const T next = update(is_bool<T> ? cast<T>(own != 0) : bit_cast<T>(own), value);
        Unit bits = 0;
        memcpy(&bits, &next, sizeof next);
        if (bits == own)
            return;
        const Unit expected = seen;
        seen = atomicCAS(unit, expected, (seen & ~(mask << shift)) | bits << shift);
        if (seen == expected)
            return;
    }
}

// The GPU's atomic sum of floats flushes subnormals to zero, which only a tiny term can show.
template <class T> PG_DEVICE void add_atomically(T *element, T value) {
    if (same<T, f32> && ::fabs(value) < T(0x1p-100))
        update_by_swapping(element, value, [](T a, T b) { return a + b; });
    else
        atomicAdd(element, value);
}

// NumPy adds in double and rounds once. Swapping would crawl where many threads meet, so this adds
// the rounded value, and then whatever that sum missed.
PG_DEVICE void add_atomically(f32 *element, f64 value) {
    const f32 rounded = f32(value);
    if (rounded == value)
        return add_atomically(element, rounded);
    if (!(::fabs(rounded) >= 0x1p-100f && ::fabs(rounded) < 0x1p100f))
        return update_by_swapping(element, value, [](f32 a, f64 b) { return f32(a + b); });
    const f32 before = atomicAdd(element, rounded),
              missed = f32(before + value) - (before + rounded);
    if (::fabs(missed) > 0) // not NaN, as it is beside an infinite element
        add_atomically(element, missed);
}

template <class T, class U> PG_DEVICE void update_atomically(T *element, U value) {
    constexpr bool is_word = is_integer<T> && sizeof(T) >= 4;
    if constexpr (ADDS && is_complex<T>) {
        auto *parts = reinterpret_cast<typename T::value_type *>(element);
        add_atomically(parts, value.real());
        add_atomically(parts + 1, value.imag());
    } else if constexpr (ADDS && is_float<T>) {
        add_atomically(element, value);
    } else if constexpr (ADDS && is_word) {
        atomicAdd(reinterpret_cast<wrapping<T> *>(element), wrapping<T>(value));
    } else if constexpr (RAISES && is_word) {
        atomicMax(element, value);
    } else if constexpr (LOWERS && is_word) {
        atomicMin(element, value);
    } else {
        update_by_swapping(element, value, [](T a, U b) { return update(a, b); });
    }
}
} // namespace pg

// Each offset names a `run` of adjacent elements. `step` is 1, or 0 if there is a single value.
extern "C" __global__ void __launch_bounds__(PG_BLOCK_THREADS)
    pygpu_update(char *target, const pg::i64 *offsets, const Given *values, pg::i64 step,
                 pg::i64 run, pg::i64 size) {
    const pg::i64 at = pg::i64(blockIdx.x) * blockDim.x + threadIdx.x;
    const pg::i64 position = run > 1 ? at / run : at;
    if (at >= size || offsets[position] == PG_NOWHERE)
        return;
    Element *elements = reinterpret_cast<Element *>(target + offsets[position]);
    pg::update_atomically(elements + (at - position * run), values[at * step]);
}
