// Saad and Schultz's GMRES, with restarts and a preconditioner on the left.
//
// A cycle builds a basis from M r, and rotates each new column to keep them a triangular matrix.
// It pauses once the rotated residual is small. Solve, Advance and Judge then end it.
#pragma once
#include "pg/solvers/arnoldi.cuh"
#include "pg/solvers/residual.cuh"

namespace pg::krylov {
struct State : Residual {
    f64 is_paused;
    f64 estimate; // of the norm of M r
    f64 goal;     // for that estimate
    f64 strictness, beta, columns, has_broken_down;

    // The scalar is the square of the norm of M b, with a preconditioner.
    PG_DEVICE void start(const pg_sweep &call) {
        strictness = 1;
        goal =
            ::sqrt(cast<f64>(scalar(call, 6, b_size * b_size))) * ::fmin(1.0, tolerance / b_size);
    }

    PG_DEVICE bool extends(const pg_sweep &) const { return !stop && !is_paused; }

    PG_DEVICE void take_norms(const pg_sweep &call, f64) {
        const int row = row_of(call);
        const Tables t(call);
        if (row) {
            rotate(t.column(row), t.cosines, t.sines, t.targets, row - 1);
            steps++;
        } else {
            t.targets[0] = estimate = beta;
        }
        columns = row, has_broken_down = beta == 0;
        distance = estimate / goal;
        is_paused = has_broken_down || (row && !(estimate > goal));
        if (is_paused)
            beta = 0;
    }

    PG_DEVICE void rotate(Wide *__restrict__ column, Wide *__restrict__ cosines,
                          Wide *__restrict__ sines, Wide *targets, int last) {
        Wide upper = column[0];
#pragma unroll 8
        for (int i = 0; i < last; i++) {
            const Wide lower = column[i + 1], cosine = cosines[i];
            const f64 sine = cast<f64>(sines[i]);
            column[i] = conjugate(cosine) * upper + sine * lower;
            upper = cosine * lower - sine * upper;
        }
        const f64 length = ::hypot(op::absolute(upper), beta), scale = reciprocal_or_zero(length);
        const Wide target = targets[last];
        column[last] = length, cosines[last] = upper * scale, sines[last] = beta * scale;
        targets[last] = conjugate(upper * scale) * target;
        targets[last + 1] = -beta * scale * target;
        estimate = op::absolute(targets[last + 1]);
    }
};

// The factors of the rows, by back substitution in one block. The operand is the basis.
struct Solve : Elementwise<0, 1> {
    template <class> static PG_DEVICE void sweep(State &s, const pg_sweep &call) {
        const Tables t(call);
        for (int last = int(s.columns) - 1; last >= 0 && blockIdx.x == 0; last--) {
            const Wide *column = t.column(last + 1);
            const Wide factor = t.targets[last] * reciprocal_or_zero(cast<f64>(column[last]));
            for (int i = threadIdx.x; i < last; i += PG_BLOCK_THREADS)
                t.targets[i] = t.targets[i] - factor * column[i];
            if (threadIdx.x == 0)
                t.factors[last] = factor;
            __syncthreads();
        }
    }
};

// Adds the rows to x. The operands are x and the basis.
struct Advance : Elementwise<1, 1> {
    template <class> static PG_DEVICE void sweep(State &s, const pg_sweep &call) {
        T *x = operand(call, 0);
        add_rows(call, x, operand(call, 1), int(s.columns), [&](i64 at, T, T sum) { x[at] = sum; });
    }
};

// r = b - A x. If the estimate promised more than r keeps, the next cycle aims lower.
struct Judge : Elementwise<1, 3, 1> {
    PG_DEVICE Judge(State &, const pg_sweep &) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, b, ax] = elements;
        r = b - ax;
        sums[0] += squared_size(r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.judge(sums[0]);
        if (!s.stop && ::sqrt(s.square) == s.tolerance)
            s.stop = CONVERGED;
        else if (!s.stop && s.has_broken_down)
            s.stop = FAILED;
        s.strictness = s.estimate <= s.goal ? ::fmax(EPSILON, s.strictness / 4)
                                            : ::fmin(1.0, s.strictness * 1.5);
        s.goal = s.estimate * ::fmin(s.strictness, 1 / s.distance);
        s.is_paused = s.beta = 0;
    }
};

PG_DEVICE void run_method(const pg_sweep &call) {
    run_one_of<State, Project, Subtract, Normalise, Start, Solve, Advance, Judge>(call);
}
} // namespace pg::krylov
