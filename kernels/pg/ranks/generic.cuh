// What the C function of a generic filter sees of its input and output.
// pygpu/scipy/ndimage/_generic.py writes the text that follows this file.
#pragma once
#include "pg/boundary.cuh"
#include "pg/ranks/reductions.cuh"
#include "pg/snippets/snippet.cuh"

namespace pg {
struct Border {
    int rule; // a pg_boundary
    f64 fill;
};

// The elements around one place of an image in C order. The table has a row of RANK numbers for the
// image's shape, one for how far the window reaches back, one for how far forward, and one for the
// offset of each element. After those come the elements' distances in memory.
template <class T, int RANK, int COUNT> struct Window {
    const T *image;
    const long *table;
    Border border;
    i64 number;
    bool meets_edge = false;

    PG_DEVICE Window(const T *image, const long *table, Border border, i64 place)
        : image(image), table(table), border(border), number(place) {
#pragma unroll
        for (int axis = RANK - 1; axis >= 0; place /= table[axis--]) {
            const i64 centre = axis ? place % table[axis] : place;
            meets_edge |=
                centre < table[RANK + axis] || centre + table[2 * RANK + axis] >= table[axis];
        }
    }

    PG_DEVICE f64 inner(int k) const {
        return cast<f64>(image[number + __ldg(table + (3 + COUNT) * RANK + k)]);
    }

    // Out of line, so that the many elements of a window share its code.
    static __noinline__ __device__ f64 outer(const T *image, const long *table, Border border,
                                             i64 number, int k) {
        i64 at = 0, stride = 1;
        for (int axis = RANK - 1; axis >= 0; number /= table[axis], stride *= table[axis--]) {
            const i64 wanted = number % table[axis] + table[(3 + k) * RANK + axis];
            const i64 within = position_within<i64>(pg_boundary(border.rule), wanted, table[axis]);
            if (within < 0)
                return border.fill;
            at += within * stride;
        }
        return cast<f64>(image[at]);
    }

    PG_DEVICE f64 operator[](int k) const {
        return meets_edge ? outer(image, table, border, number, k) : inner(k);
    }
};

// A window's elements as an array, which the function may change.
template <int COUNT> struct Copied {
    f64 values[COUNT ? COUNT : 1];

    template <class Source> PG_DEVICE Copied(const Source &window) {
        // One test for them all lets the loads of a window inside the image overlap.
        if (window.meets_edge)
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                values[k] = window[k];
        else
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                values[k] = window.inner(k);
    }
    PG_DEVICE operator f64 *() { return values; }
};

// One line of an array in C order, whose elements are `step` apart.
template <class T> struct Line {
    T *first;
    i64 step;

    PG_DEVICE Line(T *array, i64 number, i64 length, i64 step)
        : first(array + number / step * step * length + number % step), step(step) {}
    PG_DEVICE T &operator[](i64 k) const { return first[k * step]; }
};

// A line that starts `before` its first element, and goes on past its last.
template <class T> struct ExtendedLine {
    Line<const T> line;
    i64 length, before;
    Border border;

    PG_DEVICE f64 operator[](i64 k) const {
        const i64 within = position_within(pg_boundary(border.rule), k - before, length);
        return within < 0 ? border.fill : cast<f64>(line[within]);
    }
};
} // namespace pg
