// What the methods share that stop at a small residual b - A x: cg, cgs, bicgstab and gmres.
#pragma once
#include "pg/solvers/sweep.cuh"

namespace pg::krylov {
// Reasons to stop, as in pygpu/scipy/sparse/linalg/_systems.py. Negative ones are SciPy's `info`.
constexpr f64 CONVERGED = 1, FAILED = 2, B_IS_ZERO = 3;

struct Residual : Progress {
    f64 b_size, tolerance;
    f64 square; // of the residual's norm

    PG_DEVICE void judge(f64 new_square) {
        const f64 size = ::sqrt(square = new_square);
        distance = size / tolerance;
        const bool is_finite = ::isfinite(size + b_size); // an infinite tolerance would pass any x
        if (is_finite && (size < tolerance || size == 0))
            stop = CONVERGED;
        else if (steps && !is_finite) // by when x shows it too
            stop = FAILED;
    }
};

// r = b - A x, with up to two copies, and x = 0 if x is given. The numbers are rtol and atol.
struct Start : Opening<Elementwise<4, 6, 2>> {
    PG_DEVICE Start(Progress &, const pg_sweep &) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[x, r, first_copy, second_copy, b, ax] = elements;
        x = 0;
        r = first_copy = second_copy = b - ax;
        sums[0] += squared_size(b);
        sums[1] += squared_size(r);
    }
    template <class State> PG_DEVICE void finish(State &s, const pg_sweep &call, f64 *sums) const {
        s = {};
        s.b_size = ::sqrt(sums[0]);
        s.tolerance = ::fmax(call.numbers[0] * s.b_size, call.numbers[1]);
        s.judge(sums[1]);
        if (s.b_size == 0)
            s.stop = B_IS_ZERO;
        s.start(call);
    }
};
} // namespace pg::krylov
