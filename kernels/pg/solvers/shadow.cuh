// What bicgstab and cgs share. They measure each residual against the first one, the *shadow*, and
// break down if a factor vanishes.
#pragma once
#include "pg/solvers/residual.cuh"

namespace pg::krylov {
constexpr f64 RHO_VANISHED = -10, STEP_VANISHED = -11;

PG_DEVICE bool has_vanished(Wide x) { return op::absolute(x) < EPSILON * EPSILON; }

struct Shadowed : Residual {
    Wide rho; // shadow' r
    // `unit` is the size beside which rho may vanish.
    PG_DEVICE void set_rho(Wide value, f64 unit = 1) {
        rho = value;
        if (!stop && has_vanished(rho / unit))
            stop = RHO_VANISHED;
    }
    // The length of a step. The overlap is shadow' A M p.
    PG_DEVICE T step_for(Wide overlap) const {
        return cast<T>(overlap == 0 ? Wide(0) : rho / overlap);
    }
};

// Adds a new residual's element to three sums: its square, and the two parts of rho.
PG_DEVICE void measure(T r, T shadow, Real *sums) {
    const pycuda::complex<Real> overlap = conjugate(shadow) * r;
    sums[0] += squared_size(r), sums[1] += overlap.real(), sums[2] += overlap.imag();
}

PG_DEVICE Wide measured_rho(const f64 *sums) { return cast<Wide>(c128(sums[1], sums[2])); }
} // namespace pg::krylov
