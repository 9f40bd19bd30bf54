// What each measure keeps for a label: a count, some sums and some peaks, which are greatest
// values. All start as zero. The text before it defines MEASURE, RANK (1 unless the measure needs
// coordinates), Element, and the unsigned Bits of its size.
#pragma once
#include "pg/abi/measures.h"

typedef unsigned Count; // which only a sort would use
#include "pg/primitives/sort_keys.cuh"

namespace pg {
constexpr int SUMS = PG_MEASURE_SUMS(MEASURE, RANK), PEAKS = PG_MEASURE_PEAKS(MEASURE, RANK);
typedef choose<MEASURE == PG_MEASURE_POSITIONS, u64, Key>::type Peak;

// C++ has no empty arrays.
template <class T, int count> struct Some {
    T items[count];
    PG_DEVICE T &operator[](int i) { return items[i]; }
    PG_DEVICE const T &operator[](int i) const { return items[i]; }
};
template <class T> struct Some<T, 0> {
    PG_DEVICE T &operator[](int) const { return *(T *)this; }
};

// Keys rise with their values, and NaN has the greatest.
PG_DEVICE Key key_of(Element value) { return Order(false).key(bit_cast<Bits>(value)); }

PG_DEVICE Element value_of(Key key) {
    const bool is_negative_float = !is_integer<Element> && key < Order::SIGN;
    const bool has_sign = !is_integer<Element> || is_signed<Element>;
    return bit_cast<Element>(Bits(is_negative_float ? ~key : has_sign ? key ^ Order::SIGN : key));
}

// The coordinates of an element, kept up by addition since division is slow.
struct Place {
    u32 coordinates[RANK];

    PG_DEVICE Place(const pg_measurement &m, u64 position) {
#pragma unroll
        for (int axis = RANK - 1; axis > 0; position /= m.extents[axis--])
            coordinates[axis] = position % m.extents[axis];
        coordinates[0] = position;
    }

    PG_DEVICE void advance(const pg_measurement &m, const Place *by) { // or by one element
        u32 carry = !by;
#pragma unroll
        for (int axis = RANK - 1; axis >= 0; axis--) {
            coordinates[axis] += carry + (by ? by->coordinates[axis] : 0);
            carry = axis && coordinates[axis] >= m.extents[axis];
            coordinates[axis] -= carry ? m.extents[axis] : 0;
        }
    }
};

// A thread's own results for some elements of one label.
struct Partial {
    Some<f64, SUMS> sums;
    Some<Peak, PEAKS> peaks;
    u32 count;

    PG_DEVICE void raise(int i, Peak to) { peaks[i] = to > peaks[i] ? to : peaks[i]; }

    // The least of some numbers is kept as the peak of their complements.
    PG_DEVICE void take(const pg_measurement &m, u32 slot, Element value, i64 position,
                        const Place &place) {
        count++;
        if constexpr (MEASURE == PG_MEASURE_VARIANCE) {
            const f64 deviation =
                cast<f64>(value) - __ldg(static_cast<const f64 *>(m.given) + slot);
            sums[0] += deviation * deviation;
        } else if constexpr (SUMS > 0) {
            sums[0] += cast<f64>(value);
#pragma unroll
            for (int axis = 0; axis < SUMS - 1; axis++)
                sums[1 + axis] += cast<f64>(value) * place.coordinates[axis];
        } else if constexpr (MEASURE == PG_MEASURE_EXTREMES) {
            raise(0, ~key_of(value));
            raise(1, key_of(value));
        } else if constexpr (MEASURE == PG_MEASURE_POSITIONS) {
            const Element *extremes = static_cast<const Element *>(m.given);
            if (key_of(value) == key_of(extremes[slot]))
                raise(0, ~position);
            if (key_of(value) == key_of(extremes[m.slots + slot]))
                raise(1, position);
        } else {
#pragma unroll
            for (int axis = 0; axis < RANK; axis++) {
                raise(2 * axis, ~place.coordinates[axis]);
                raise(2 * axis + 1, place.coordinates[axis] + 1);
            }
        }
    }

    PG_DEVICE void merge(const Partial &other) {
        count += other.count;
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i] += other.sums[i];
#pragma unroll
        for (int i = 0; i < PEAKS; i++)
            raise(i, other.peaks[i]);
    }
};

// A sum that many threads add to, in any order. An atomic addition returns what it added to, from
// which its rounding error follows exactly. Those errors add up without rounding unless the terms
// differ by some fifteen orders of magnitude, so the order leaves no trace in the total.
struct ExactSum {
    f64 rounded, error;

    PG_DEVICE void add(f64 term, f64 its_error = 0) {
        const f64 before = atomicAdd(&rounded, term), after = before + term, taken = after - before;
        const f64 lost = (before - (after - taken)) + (term - taken) + its_error;
        if (fabs(lost) > 0) // and not NaN, which an infinite sum gives
            atomicAdd(&error, lost);
    }
    PG_DEVICE void add(const ExactSum &other) { add(other.rounded, other.error); }
    PG_DEVICE f64 total() const { return rounded + error; }
};

// The results that threads share for one label: a block's, or with a wider count the grid's.
template <class Size> struct Record {
    Some<ExactSum, SUMS> sums;
    Some<Peak, PEAKS> peaks;
    Size count;

    template <class Other> PG_DEVICE void add(const Other &other) { // a Partial or a Record
        atomicAdd(&count, Size(other.count));
#pragma unroll
        for (int i = 0; i < SUMS; i++)
            sums[i].add(other.sums[i]);
#pragma unroll
        for (int i = 0; i < PEAKS; i++)
            if (other.peaks[i])
                atomicMax(&peaks[i], other.peaks[i]);
    }

    PG_DEVICE void write_result(const pg_measurement &m, u64 place) const {
        f64 *numbers = static_cast<f64 *>(m.out);
        i64 *integers = static_cast<i64 *>(m.out);
        if constexpr (MEASURE == PG_MEASURE_CENTRE) {
#pragma unroll
            for (int axis = 0; axis < RANK; axis++)
                numbers[place * RANK + axis] = sums[1 + axis].total() / sums[0].total();
        } else if constexpr (SUMS > 0) {
            numbers[place] = sums[0].total() / (m.divides ? count : 1);
        } else {
#pragma unroll
            for (int i = 0; i < PEAKS; i++) {
                const Peak peak = i % 2 ? peaks[i] : ~peaks[i];
                if constexpr (MEASURE == PG_MEASURE_EXTREMES)
                    static_cast<Element *>(m.out)[i * m.slots + place] =
                        count ? value_of(peak) : Element{};
                else
                    integers[MEASURE == PG_MEASURE_BOX ? place * PEAKS + i : i * m.slots + place] =
                        count ? peak : 0;
            }
        }
    }
};
} // namespace pg
