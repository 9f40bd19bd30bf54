// Forward Fourier transforms of a few numbers in one thread's registers.
//
// Every loop here is unrolled, so each index, root and branch is a constant. Contraction is off
// in fused kernels, so the products that may be fused say so.
#pragma once
#include "pycuda-complex.hpp"

namespace pg::fourier {
typedef Layout::Real Real;
typedef complex<Real> Complex;

// exp(-2 pi i k / N). The generated text defines it, in its own precision, for each N that it
// needs.
template <int N> PG_DEVICE Complex unit_root(int k);

PG_DEVICE Complex product(Complex a, Complex b) {
    return {::fma(a.real(), b.real(), -(a.imag() * b.imag())),
            ::fma(a.real(), b.imag(), a.imag() * b.real())};
}

// sum + z * factor
PG_DEVICE Complex plus_times(Complex sum, Complex z, Real factor) {
    return {::fma(z.real(), factor, sum.real()), ::fma(z.imag(), factor, sum.imag())};
}

// z * exp(-2 pi i k / N)
template <int N> PG_DEVICE Complex turned(Complex z, int k) {
    if (4 * k % N)
        return product(z, unit_root<N>(k));
    const int quarters = 4 * k / N;
    const Complex once = quarters % 2 ? over_i(z) : z;
    return quarters >= 2 ? -once : once;
}

constexpr int common_divisor(int a, int b) { return b ? common_divisor(b, a % b) : a; }

// The factor to split off. One that shares nothing with the rest needs no roots between the two.
constexpr int first_factor(int n) {
    for (int factor = 2; factor < n; factor++)
        if (n % factor == 0 && common_divisor(factor, n / factor) == 1)
            return factor;
    return n > 4 && n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n % 5 == 0 ? 5 : n;
}

// For an odd prime. Frequencies k and R - k share their sums of cosines and of sines.
template <int N, int R> PG_DEVICE void prime_butterfly(Complex (&x)[R]) {
    constexpr int PAIRS = R / 2;
    const Complex first = x[0];
    Complex sums[PAIRS], differences[PAIRS];
#pragma unroll
    for (int j = 0; j < PAIRS; j++) {
        sums[j] = x[j + 1] + x[R - 1 - j];
        differences[j] = x[j + 1] - x[R - 1 - j];
        x[0] = x[0] + sums[j];
    }
#pragma unroll
    for (int k = 1; k <= PAIRS; k++) {
        Complex cosines = first, sines;
#pragma unroll
        for (int j = 0; j < PAIRS; j++) {
            const Complex w = unit_root<N>((j + 1) * k % R * (N / R));
            cosines = plus_times(cosines, sums[j], w.real());
            sines = j ? plus_times(sines, differences[j], w.imag()) : differences[j] * w.imag();
        }
        x[k] = cosines + times_i(sines);
        x[R - k] = cosines - times_i(sines);
    }
}

// In place and in order, with the roots of N, a multiple of R. A composite R is a table of A by B,
// transformed along each side: as by Good and Thomas if those share no factor, and otherwise as by
// Cooley and Tukey.
template <int N, int R> PG_DEVICE void butterfly(Complex (&x)[R]) {
    constexpr int A = first_factor(R), B = R / A;
    if constexpr (R == 2) {
        const Complex difference = x[0] - x[1];
        x[0] = x[0] + x[1];
        x[1] = difference;
    } else if constexpr (B == 1 && R > 1) {
        prime_butterfly<N>(x);
    } else if constexpr (B > 1) {
        constexpr bool coprime = common_divisor(A, B) == 1;
        Complex table[A][B];
#pragma unroll
        for (int b = 0; b < B; b++) {
            Complex column[A];
#pragma unroll
            for (int a = 0; a < A; a++)
                column[a] = x[coprime ? (a * B + b * A) % R : a * B + b];
            butterfly<N>(column);
#pragma unroll
            for (int a = 0; a < A; a++)
                table[a][b] = coprime ? column[a] : turned<N>(column[a], a * b * (N / R));
        }
#pragma unroll
        for (int a = 0; a < A; a++)
            butterfly<N>(table[a]);
#pragma unroll
        for (int k = 0; k < R; k++)
            x[k] = table[k % A][coprime ? k % B : k / A];
    }
}
} // namespace pg::fourier
