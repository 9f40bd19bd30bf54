// Paige and Saunders's minimum residual method, for a Hermitian A - shift I.
//
// Lanczos's recurrence makes residuals r, and from y = M r the unit vectors v. Rotations keep its
// tridiagonal matrix factored, and x moves along directions w. A step has A v, Recur,
// Orthogonalise, y = M r and Advance. The host swaps the older and the newer r, and w likewise.
#pragma once
#include "pg/solvers/sweep.cuh"

namespace pg::krylov {
// Reasons to stop, as in pygpu/scipy/sparse/linalg/_systems.py.
constexpr f64 CONVERGED = 1, FAILED = 2, B_IS_ZERO = 3, INDEFINITE = 4, ASYMMETRIC = 5;

struct State : Progress {
    f64 residual, a_size, condition, x_size; // estimates
    f64 rtol, limit, shift, b_square;
    f64 square;                    // r' r
    f64 alpha, beta, earlier_beta; // the tridiagonal matrix's last diagonal and neighbours
    f64 first_beta;
    f64 cosine, sine;
    f64 next_delta, next_epsilon; // the next column above its diagonal, as far as it is rotated
    f64 least_gamma, most_gamma;  // on the diagonal of the factor
};

// r = b - A x. The other r, both w, and x if it is given are zero. The numbers are rtol, the most
// steps, and the shift.
struct Start : Opening<Elementwise<5, 7, 2>> {
    PG_DEVICE Start(State &, const pg_sweep &) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[x, r, older_r, w, older_w, b, ax] = elements;
        x = older_r = w = older_w = 0;
        r = b - ax;
        sums[0] += squared_size(b);
        sums[1] += squared_size(r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &call, f64 *sums) const {
        s = {};
        s.rtol = call.numbers[0], s.limit = call.numbers[1], s.shift = call.numbers[2];
        s.b_square = sums[0], s.square = sums[1];
        s.cosine = -1, s.least_gamma = infinity<f64>();
    }
};

// The first v. The scalar is r' y, with a preconditioner.
struct Normalise : Elementwise<1, 2, 1> {
    f64 square;
    Real scale;
    PG_DEVICE Normalise(State &s, const pg_sweep &call)
        : square(cast<f64>(scalar(call, 2, s.square))),
          scale(square <= 0 ? 0 : 1 / ::sqrt(square)) {}
    PG_DEVICE void apply(Elements &elements, Real *) const { elements[0] = elements[1] * scale; }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *) const {
        s.first_beta = s.beta = s.residual = ::sqrt(square);
        s.stop = square < 0 ? INDEFINITE : square == 0 ? CONVERGED : !s.b_square ? B_IS_ZERO : 0;
    }
};

// The older r becomes (A - shift) v without its part along itself.
struct Recur : Elementwise<1, 3, 1> {
    static constexpr bool BACKWARD = true;
    Real shift, factor;
    PG_DEVICE Recur(State &s, const pg_sweep &)
        : shift(s.shift), factor(s.steps ? s.beta / s.earlier_beta : 0) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, v, av] = elements;
        r = av - shift * v - factor * r;
        sums[0] += cast<Real>(conjugate(v) * r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const { s.alpha = sums[0]; }
};

// It then loses its part along the other r.
struct Orthogonalise : Elementwise<1, 2, 1> {
    Real factor;
    PG_DEVICE Orthogonalise(State &s, const pg_sweep &) : factor(s.alpha / s.beta) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, other] = elements;
        r = r - factor * other;
        sums[0] += squared_size(r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const { s.square = sums[0]; }
};

// The older w becomes the next, x moves along it, and y gives the next v. The scalar is r' y, with
// a preconditioner.
struct Advance : Elementwise<3, 5, 1> {
    static constexpr bool BACKWARD = true;
    f64 square, beta, diagonal, gamma;
    Real epsilon, delta, over_gamma, stride, over_beta;

    PG_DEVICE Advance(State &s, const pg_sweep &call)
        : square(cast<f64>(scalar(call, 5, s.square))), beta(square < 0 ? 0 : ::sqrt(square)),
          diagonal(s.sine * s.next_delta - s.cosine * s.alpha),
          gamma(::fmax(::hypot(diagonal, beta), EPSILON)), epsilon(s.next_epsilon),
          delta(s.cosine * s.next_delta + s.sine * s.alpha), over_gamma(1 / gamma),
          stride(diagonal / gamma * s.residual), over_beta(reciprocal_or_zero(beta)) {}

    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[x, v, w, other_w, y] = elements;
        w = (v - epsilon * w - delta * other_w) * over_gamma;
        x = x + stride * w;
        v = y * over_beta;
        sums[0] += squared_size(x);
    }

    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.steps++;
        s.a_size = ::sqrt(s.a_size * s.a_size + s.alpha * s.alpha + s.beta * s.beta + beta * beta);
        s.earlier_beta = s.beta, s.beta = beta;
        s.next_epsilon = s.sine * beta, s.next_delta = -s.cosine * beta;
        s.cosine = diagonal / gamma, s.sine = beta / gamma;
        s.residual *= s.sine;
        s.least_gamma = ::fmin(s.least_gamma, gamma), s.most_gamma = ::fmax(s.most_gamma, gamma);
        s.condition = s.most_gamma / s.least_gamma;
        s.x_size = ::sqrt(sums[0]);
        judge(s);
    }

    PG_DEVICE void judge(State &s) const {
        // The lesser of the errors as a solution, and as a least-squares solution.
        const f64 error = ::fmin(s.residual / s.x_size, ::hypot(diagonal, s.next_delta)) / s.a_size;
        const bool is_eigenvector = s.steps == 1 && beta / s.first_beta <= 10 * EPSILON;
        const bool is_at_rounding =
            s.condition >= 0.1 / EPSILON || s.a_size * s.x_size * EPSILON >= s.first_beta;
        s.distance = error / s.rtol;
        if (square < 0)
            s.stop = ASYMMETRIC;
        else if (!::isfinite(s.residual))
            s.stop = FAILED;
        else if (is_eigenvector || is_at_rounding || error <= s.rtol)
            s.stop = CONVERGED;
        else if (s.steps >= s.limit)
            s.stop = FAILED;
        else if (is_negligible(error))
            s.stop = CONVERGED;
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, Start, Normalise, Recur, Orthogonalise, Advance>(call);
}
} // namespace pg::krylov
