// Paige and Saunders's LSQR. Its scalars have the names that their paper gives them.
#pragma once
#include "pg/solvers/bidiagonal.cuh"

namespace pg::krylov {
struct State : Bidiagonal {
    f64 rho_bar, phi_bar, phi, theta;
    Rotation left;  // which makes the bidiagonal matrix upper; its length is rho
    Rotation right; // which makes that lower again, to estimate the size of x
    f64 turn;       // the share of the last w in the next
    f64 z, z_squares, psi_squares, direction_squares;

    PG_DEVICE void start() { rho_bar = alpha, phi_bar = beta, right.cosine = -1; }

    PG_DEVICE void take_beta() {
        if (beta > 0)
            a_size = ::sqrt(a_size * a_size + alpha * alpha + beta * beta + damp * damp);
        if (damp > 0) {
            const Rotation damping = rotation_of(rho_bar, damp);
            psi_squares += squared_size(damping.sine * phi_bar);
            phi_bar *= damping.cosine, rho_bar = damping.length;
        }
        left = rotation_of(rho_bar, beta);
        phi = left.cosine * phi_bar, phi_bar *= left.sine;
    }

    PG_DEVICE void estimate_x_size() {
        const f64 gamma_bar = -right.cosine * left.length;
        const f64 rest = phi - right.sine * left.length * z;
        x_size = ::sqrt(z_squares + squared_size(rest / gamma_bar));
        right = rotation_of(gamma_bar, theta);
        z = rest / right.length, z_squares += z * z;
    }
};

// The old v gives the direction w, along which x moves, and then becomes the next v. The variances
// may be left out.
struct Right : Elementwise<4, 5, 2> {
    static constexpr bool BACKWARD = true;
    Recurrence recur;
    Real over_alpha, turn, over_rho, phi;

    PG_DEVICE Right(State &s, const pg_sweep &)
        : recur(s.alpha, s.beta), over_alpha(1 / s.alpha), turn(s.turn),
          over_rho(1 / s.left.length), phi(s.phi) {}

    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[v, x, w, variance, au] = elements;
        w = over_alpha * v + turn * w;
        const T direction = over_rho * w;
        x = x + phi * direction;
        variance = variance + direction * direction;
        sums[1] += squared_size(direction);
        recur(v, au, sums[0]);
    }

    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.steps++;
        s.alpha = ::sqrt(sums[0]);
        s.theta = s.left.sine * s.alpha, s.rho_bar = -s.left.cosine * s.alpha;
        s.turn = -s.theta / s.left.length;
        s.estimate_x_size();
        s.direction_squares += sums[1];
        s.condition = s.a_size * ::sqrt(s.direction_squares);
        s.gradient = s.alpha * ::fabs(s.left.sine * s.phi);
        const f64 square = s.phi_bar * s.phi_bar + s.psi_squares;
        const f64 undamped = square - s.damp * s.damp * s.z_squares;
        s.residual = ::sqrt(square);
        s.undamped_residual = ::copysign(::sqrt(::fabs(undamped)), undamped);
        s.judge(s.gradient / (s.a_size * s.residual + 0x1p-52), 1 / (s.condition + 0x1p-52));
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, StartLeft, StartRight, Left, Right>(call);
}
} // namespace pg::krylov
