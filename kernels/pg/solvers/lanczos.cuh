// The basis for eigsh, whose small eigenproblems the host solves.
#pragma once
#include "pg/solvers/arnoldi.cuh"

namespace pg::krylov {
struct State : Progress {
    f64 beta;
    f64 has_cancelled; // so much of w that the rounding of that matters, and a second round is due

    PG_DEVICE bool extends(const pg_sweep &call) const { return !call.numbers[1] || has_cancelled; }
    PG_DEVICE void take_norms(const pg_sweep &call, f64 before) {
        has_cancelled = beta > 0 && beta < before / 32;
        if (has_cancelled && call.numbers[1]) // the first round left only its own rounding
            beta = 0;
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, Project, Subtract, Normalise>(call);
}
} // namespace pg::krylov
