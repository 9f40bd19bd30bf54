// Fong and Saunders's LSMR. Its scalars have the names that their paper gives them.
#pragma once
#include "pg/solvers/bidiagonal.cuh"

namespace pg::krylov {
struct State : Bidiagonal {
    f64 alpha_bar, zeta_bar, zeta, rho;
    Rotation bar;               // its length is rho bar
    f64 turn, bar_turn, stride; // the factors of h, h bar and x
    f64 a_squares, least_rho, most_rho;
    f64 beta_dot, beta_dots, rho_dot, tau_tilde, theta_tilde, check_squares; // for the residual

    PG_DEVICE void start() {
        alpha_bar = a_size = alpha, a_squares = alpha * alpha;
        zeta_bar = gradient, beta_dots = beta;
        rho = bar.length = bar.cosine = rho_dot = condition = 1;
        least_rho = infinity<f64>();
        if (b_size == 0)
            stop = B_IS_ZERO;
    }

    PG_DEVICE void take_beta() { a_size = ::sqrt(a_squares += beta * beta); }

    PG_DEVICE void rotate() {
        const Rotation hat = rotation_of(alpha_bar, damp), plain = rotation_of(hat.length, beta);
        const f64 theta = plain.sine * alpha, theta_bar = bar.sine * plain.length;
        const f64 diagonal = bar.cosine * plain.length, earlier_zeta = zeta;
        most_rho = ::fmax(most_rho, bar.length);
        if (steps > 1)
            least_rho = ::fmin(least_rho, bar.length);
        condition = ::fmax(most_rho, diagonal) / ::fmin(least_rho, diagonal);
        bar_turn = -theta_bar * plain.length / (rho * bar.length);
        rho = plain.length, alpha_bar = plain.cosine * alpha;
        bar = rotation_of(diagonal, theta);
        zeta = bar.cosine * zeta_bar, zeta_bar *= -bar.sine;
        stride = zeta / (rho * bar.length), turn = -theta / rho;
        gradient = ::fabs(zeta_bar);
        estimate_residual(hat, plain, theta_bar, earlier_zeta);
    }

    PG_DEVICE void estimate_residual(Rotation hat, Rotation plain, f64 theta_bar,
                                     f64 earlier_zeta) {
        const f64 acute = hat.cosine * beta_dots;
        check_squares += squared_size(hat.sine * beta_dots);
        beta_dots = -plain.sine * acute;
        const Rotation tilde = rotation_of(rho_dot, theta_bar);
        tau_tilde = (earlier_zeta - theta_tilde * tau_tilde) / tilde.length;
        theta_tilde = tilde.sine * bar.length, rho_dot = tilde.cosine * bar.length;
        beta_dot = tilde.cosine * plain.cosine * acute - tilde.sine * beta_dot;
        const f64 tau_dot = (zeta - theta_tilde * tau_tilde) / rho_dot;
        residual = ::sqrt(check_squares + squared_size(beta_dot - tau_dot) + beta_dots * beta_dots);
    }
};

// The old v gives the direction h, and then becomes the next v.
struct Right : Elementwise<2, 3, 1> {
    static constexpr bool BACKWARD = true;
    Recurrence recur;
    Real over_alpha, turn;
    PG_DEVICE Right(State &s, const pg_sweep &)
        : recur(s.alpha, s.beta), over_alpha(1 / s.alpha), turn(s.turn) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[v, h, au] = elements;
        h = over_alpha * v + turn * h;
        recur(v, au, sums[0]);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.steps++;
        s.alpha = ::sqrt(sums[0]), s.a_squares += sums[0];
        s.rotate();
    }
};

// h gives h bar, along which x moves.
struct Advance : Elementwise<2, 3, 1> {
    Real turn, stride;
    PG_DEVICE Advance(State &s, const pg_sweep &) : turn(s.bar_turn), stride(s.stride) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[x, h_bar, h] = elements;
        h_bar = h + turn * h_bar;
        x = x + stride * h_bar;
        sums[0] += squared_size(x);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        const f64 bound = s.a_size * s.residual;
        s.x_size = ::sqrt(sums[0]);
        s.judge(bound == 0 ? infinity<f64>() : s.gradient / bound, 1 / s.condition);
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, StartLeft, StartRight, Left, Right, Advance>(call);
}
} // namespace pg::krylov
