// Van der Vorst's stabilised biconjugate gradients. A step has y = M p, v = A y, Descend, z = M r,
// t = A z, Stabilise and Turn.
#pragma once
#include "pg/solvers/shadow.cuh"

namespace pg::krylov {
struct State : Shadowed {
    Wide alpha, omega, beta;
    PG_DEVICE void start(const pg_sweep &) { set_rho(square); }
};

// r -= alpha v. The scalar is shadow' v.
struct Descend : Elementwise<1, 2, 1> {
    Wide overlap;
    T alpha;
    PG_DEVICE Descend(State &s, const pg_sweep &call)
        : overlap(scalar(call, 2)), alpha(s.step_for(overlap)) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, v] = elements;
        r = r - alpha * v;
        sums[0] += squared_size(r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.alpha = cast<Wide>(alpha);
        s.judge(sums[0]);
        if (overlap == 0)
            s.stop = STEP_VANISHED;
    }
};

// x += alpha y + omega z, and r -= omega t. The scalars are t' r and t' t.
struct Stabilise : Closing<Elementwise<2, 6, 3>> {
    bool has_stopped;
    T alpha, omega;
    PG_DEVICE Stabilise(State &s, const pg_sweep &call)
        : has_stopped(s.stop), alpha(cast<T>(s.alpha)),
          omega(cast<T>(scalar(call, 6) * reciprocal_or_zero(cast<f64>(scalar(call, 7))))) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[x, r, y, z, t, shadow] = elements;
        x = x + alpha * y;
        if (has_stopped)
            return;
        x = x + omega * z;
        r = r - omega * t;
        measure(r, shadow, sums);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        if (has_stopped)
            return;
        const Wide rho = measured_rho(sums);
        s.omega = cast<Wide>(omega);
        s.beta = rho / s.rho * (s.alpha / s.omega);
        s.steps++;
        s.judge(sums[0]);
        s.set_rho(rho);
        if (!s.stop && has_vanished(s.omega))
            s.stop = STEP_VANISHED;
    }
};

// p = r + beta (p - omega v)
struct Turn : Elementwise<1, 3> {
    static constexpr bool BACKWARD = true;
    T beta, omega;
    PG_DEVICE Turn(State &s, const pg_sweep &) : beta(cast<T>(s.beta)), omega(cast<T>(s.omega)) {}
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[p, r, v] = elements;
        p = r + beta * (p - omega * v);
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, Start, Descend, Stabilise, Turn>(call);
}
} // namespace pg::krylov
