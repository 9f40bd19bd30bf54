// Sonneveld's squared conjugate gradients. A step has v = A M p, Descend, z = M u, Advance, A x,
// Judge and Turn. The vector u holds in turn the method's u, u + q and r.
#pragma once
#include "pg/solvers/shadow.cuh"

namespace pg::krylov {
struct State : Shadowed {
    Wide beta;
    // In these units, a breakdown does not depend on those of b.
    PG_DEVICE void set_rho(Wide value) { Shadowed::set_rho(value, b_size * b_size); }
    PG_DEVICE void start(const pg_sweep &) { set_rho(square); }
};

// q = u - alpha v, and u += q. The scalar here and in the next two is shadow' v.
struct Descend : Elementwise<2, 3> {
    T alpha;
    PG_DEVICE Descend(State &s, const pg_sweep &call) : alpha(s.step_for(scalar(call, 3))) {}
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[u, q, v] = elements;
        q = u - alpha * v;
        u = u + q;
    }
};

// x += alpha z
struct Advance : Elementwise<1, 2> {
    static constexpr bool BACKWARD = true;
    T alpha;
    PG_DEVICE Advance(State &s, const pg_sweep &call) : alpha(s.step_for(scalar(call, 2))) {}
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[x, z] = elements;
        x = x + alpha * z;
    }
};

// r = b - A x, as a recurrence would drift far from it.
struct Judge : Elementwise<1, 4, 3> {
    PG_DEVICE Judge(State &, const pg_sweep &) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, b, ax, shadow] = elements;
        r = b - ax;
        measure(r, shadow, sums);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &call, f64 *sums) const {
        if (scalar(call, 4) == 0) {
            s.stop = STEP_VANISHED;
            return;
        }
        s.beta = measured_rho(sums) / s.rho;
        s.steps++;
        s.judge(sums[0]);
        s.set_rho(measured_rho(sums));
    }
};

// u = r + beta q, and p = u + beta (q + beta p)
struct Turn : Elementwise<2, 3> {
    static constexpr bool BACKWARD = true;
    T beta;
    PG_DEVICE Turn(State &s, const pg_sweep &) : beta(cast<T>(s.beta)) {}
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[u, p, q] = elements;
        u = u + beta * q;
        p = u + beta * (q + beta * p);
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, Start, Descend, Advance, Judge, Turn>(call);
}
} // namespace pg::krylov
