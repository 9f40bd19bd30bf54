// Conjugate gradients. A step has q = A p, Descend, z = M r and Turn.
#pragma once
#include "pg/solvers/residual.cuh"

namespace pg::krylov {
struct State : Residual {
    Wide alpha, rho;
    PG_DEVICE void start(const pg_sweep &) {}
};

// The sum of an operand's few elements, which each warp finds for itself.
PG_DEVICE Wide sum_of(const T *parts, int count) {
    Wide sum = 0;
#pragma unroll 4
    for (int i = threadIdx.x % PG_WARP_THREADS; i < count; i += PG_WARP_THREADS)
        sum = sum + cast<Wide>(parts[i]);
    return warp_total(sum);
}

// r -= alpha q. There follow p' q, in as many parts as the number says, and with a preconditioner
// r' z.
struct Descend : Elementwise<1, 2, 1> {
    Wide rho, curvature;
    T alpha;
    PG_DEVICE Descend(State &s, const pg_sweep &call)
        : rho(scalar(call, 3, s.square)), curvature(sum_of(operand(call, 2), int(call.numbers[0]))),
          alpha(cast<T>(curvature == 0 ? Wide(0) : rho / curvature)) {}
    PG_DEVICE void apply(Elements &elements, Real *sums) const {
        auto &[r, q] = elements;
        r = r - alpha * q;
        sums[0] += squared_size(r);
    }
    PG_DEVICE void finish(State &s, const pg_sweep &, f64 *sums) const {
        s.alpha = cast<Wide>(alpha);
        s.rho = rho;
        s.steps++;
        s.judge(sums[0]);
        if (curvature == 0 || rho == 0)
            s.stop = FAILED;
    }
};

// x += alpha p, which has waited so that p is read only once, and p = z + beta p. The scalar is
// r' z, with a preconditioner.
struct Turn : Closing<Elementwise<2, 3>> {
    static constexpr bool BACKWARD = true;
    T alpha, beta;
    PG_DEVICE Turn(State &s, const pg_sweep &call)
        : alpha(cast<T>(s.alpha)),
          beta(cast<T>(s.rho == 0 ? Wide(0) : scalar(call, 3, s.square) / s.rho)) {}
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[x, p, z] = elements;
        x = x + alpha * p;
        p = z + beta * p;
    }
};

PG_DEVICE void run_method(const pg_sweep &call) { run_one_of<State, Start, Descend, Turn>(call); }
} // namespace pg::krylov
