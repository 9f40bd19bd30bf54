// What lsqr and lsmr share: Golub and Kahan's bidiagonalisation, and their tests for stopping.
//
// u and v are stored as they come, with the norms beta and alpha, which saves the passes that would
// make them unit vectors. A step has A v, Left, A' u, and the method's own phases.
#pragma once
#include "pg/solvers/sweep.cuh"

namespace pg::krylov {
// Reasons to stop, as in pygpu/scipy/sparse/linalg/_least_squares.py. 1 to 7 are SciPy's `istop`.
constexpr f64 SOLVED_AT_START = -1, B_IS_ZERO = -2;

// The plane rotation that takes (a, b) to (length, 0).
struct Rotation {
    f64 length, cosine, sine;
};

PG_DEVICE Rotation rotation_of(f64 a, f64 b) {
    const f64 length = ::hypot(a, b);
    return length == 0 ? Rotation{} : Rotation{length, a / length, b / length};
}

struct Bidiagonal : Progress {
    f64 residual, gradient, a_size, condition, x_size; // estimates; the gradient is A' r
    f64 undamped_residual;
    f64 damp, atol, btol, inverse_conlim, limit;
    f64 b_size, alpha, beta;

    PG_DEVICE void judge(f64 gradient_error, f64 inverse_condition) {
        const f64 error = residual / b_size, reach = a_size * x_size / b_size;
        const f64 tolerance = btol + atol * reach;
        distance = ::fmin(error / tolerance, gradient_error / atol);
        stop = error <= tolerance                      ? 1
               : gradient_error <= atol                ? 2
               : inverse_condition <= inverse_conlim   ? 3
               : is_negligible(error / (1 + reach))    ? 4
               : is_negligible(gradient_error)         ? 5
               : is_negligible(inverse_condition)      ? 6
               : steps >= limit || op::isnan(residual) ? 7
                                                       : 0;
    }
};

// u = b - A x. The numbers are damp, atol, btol, 1 / conlim and the most steps.
struct StartLeft : Opening<Elementwise<1, 3, 2>> {
    PG_DEVICE StartLeft(Progress &, const pg_sweep &) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[u, b, ax] = elements;
        u = b - ax;
        sums[0] += squared_size(b);
        sums[1] += squared_size(u);
    }
    template <class State> PG_DEVICE void finish(State &s, const pg_sweep &call, f64 *sums) const {
        s = {};
        s.damp = call.numbers[0], s.atol = call.numbers[1], s.btol = call.numbers[2];
        s.inverse_conlim = call.numbers[3], s.limit = call.numbers[4];
        s.b_size = ::sqrt(sums[0]);
        s.residual = s.undamped_residual = s.beta = ::sqrt(sums[1]);
    }
};

// v = A' u, and zeros in x and two more vectors, where they are given.
struct StartRight : Elementwise<4, 5, 1> {
    Real over_beta;
    PG_DEVICE StartRight(Bidiagonal &s, const pg_sweep &) : over_beta(reciprocal_or_zero(s.beta)) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[v, x, first, second, au] = elements;
        x = first = second = 0;
        v = au * over_beta;
        sums[0] += squared_size(v);
    }
    template <class State> PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.alpha = ::sqrt(sums[0]);
        s.gradient = s.alpha * s.beta;
        s.start();
        if (s.gradient == 0)
            s.stop = SOLVED_AT_START;
    }
};

// The next u or v, from the product with the other of the two.
struct Recurrence {
    Real of_product, of_own;
    PG_DEVICE Recurrence(f64 own_size, f64 other_size)
        : of_product(reciprocal_or_zero(other_size)), of_own(other_size / own_size) {}
    PG_DEVICE void operator()(T &own, T product, Real &square) const {
        own = of_product * product - of_own * own;
        square += squared_size(own);
    }
};

struct Left : Elementwise<1, 2, 1> {
    static constexpr bool BACKWARD = true;
    Recurrence recur;
    PG_DEVICE Left(Bidiagonal &s, const pg_sweep &) : recur(s.beta, s.alpha) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        recur(elements[0], elements[1], sums[0]);
    }
    template <class State> PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.beta = ::sqrt(sums[0]);
        s.take_beta();
    }
};
} // namespace pg::krylov
