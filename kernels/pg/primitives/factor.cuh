// Factorisations of small matrices, each by a team of threads in shared memory.
//
// A team is one row of its block, and its threads are its lanes. It keeps two matrices, a and b,
// and a row of notes through which the lanes pass numbers to one another. Each lane owns one column
// of them, and writes no other unless a comment says so. Like NumPy, it works in double precision.
#pragma once
#include "pg/abi/factor.h"
#include "pg/math/operations.cuh"

namespace pg::factor {
template <class T> using Wide = typename choose<is_complex<T>, c128, f64>::type;

// LAPACK's measure for choosing a pivot.
template <class W> PG_DEVICE f64 weight(W x) {
    if constexpr (is_complex<W>)
        return ::fabs(x.real()) + ::fabs(x.imag());
    else
        return ::fabs(x);
}

// Complex division takes a reciprocal on the way, which overflows for a subnormal divisor.
template <class W> PG_DEVICE W quotient(W x, W y) {
    if constexpr (is_complex<W>)
        if (weight(y) < 0x1p-1021)
            x = x * 0x1p54, y = y * 0x1p54;
    return x / y;
}

template <class T> struct Team {
    typedef Wide<T> W;
    const pg_factor_problem &p;
    const int lane = threadIdx.x, pitch = blockDim.x * blockDim.y | 1;
    W *cells;
    i64 matrix, column; // of `first`
    bool stores;        // teams past the end repeat the last one's work, to reach each barrier

    PG_DEVICE Team(const pg_factor_problem &problem, W *shared)
        : p(problem), cells(shared + threadIdx.y * blockDim.x) {
        const i64 own = i64(blockIdx.x) * blockDim.y + threadIdx.y, teams = p.count * p.chunks;
        stores = own < teams;
        const i64 team = stores ? own : teams - 1;
        matrix = p.chunks == 1 ? team : team / p.chunks;
        column = (team - matrix * p.chunks) * blockDim.x + lane;
        const T *from = static_cast<const T *>(p.a) + matrix * p.a_step + lane;
        for (int i = 0; i < p.m && lane < p.n; i++)
            a(i, lane) = cast<W>(from[i * p.n]);
    }

    PG_DEVICE W &a(int i, int j) const { return cells[i * pitch + j]; }
    PG_DEVICE W &b(int i, int j) const { return a(p.m + i, j); }
    PG_DEVICE W &note(int j) const { return a(2 * p.m, j); } // from lane j to the others

    // Stores this lane's column of b, or NaN.
    PG_DEVICE void store_first(bool undefined = false) const {
        T *to = static_cast<T *>(p.first) + matrix * p.m * p.sides + column;
        for (int i = 0; i < p.m && stores && column < p.sides; i++)
            to[i * p.sides] = cast<T>(undefined ? W(not_a_number<f64>()) : b(i, lane));
    }

    PG_DEVICE void store_info(bool failed) const {
        if (stores && !column)
            static_cast<int *>(p.second)[p.a_step ? matrix : 0] = failed;
    }
};

struct Elimination {
    bool has_nan, singular, odd;
};

// Row i of a times a column, over the elements from `first` to before `end`.
template <class T>
PG_DEVICE Wide<T> row_times(const Team<T> &t, int i, const Wide<T> *column, int first, int end) {
    Wide<T> sum = 0;
    for (int l = first; l < end; l++)
        sum = sum + t.a(i, l) * column[l * t.pitch];
    return sum;
}

template <class W> PG_DEVICE void exchange(W &x, W &y) {
    const W kept = x;
    x = y, y = kept;
}

template <class T> PG_DEVICE bool has_nan(const Team<T> &t) {
    bool found = false;
    for (int i = 0; i < t.p.n; i++)
        found |= op::isnan(t.a(i, t.lane));
    t.note(t.lane) = found;
    __syncthreads();
    for (int j = 0; j < t.p.n; j++)
        found |= t.note(j) != 0;
    __syncthreads();
    return found;
}

// a becomes L and U, with partial pivoting, and L is divided out of b. Rounding decides whether a
// pivot is exactly zero, so this rounds as NumPy's OpenBLAS does: it subtracts whole sums, and
// multiplies by the pivot's reciprocal.
template <class T> PG_DEVICE Elimination eliminate(const Team<T> &t, bool with_b) {
    typedef Wide<T> W;
    const int n = t.p.n, lane = t.lane;
    Elimination found = {has_nan(t)};
    for (int k = 0; k < n; k++) {
        if (lane >= k)
            t.note(lane) = t.a(lane, k) - row_times(t, lane, &t.a(0, k), 0, k);
        __syncthreads();
        int chosen = k;
        W pivot = t.note(k);
        for (int i = k + 1; i < n; i++)
            if (const W below = t.note(i); weight(below) > weight(pivot))
                chosen = i, pivot = below;
        found.singular |= pivot == 0 && !found.has_nan;
        found.odd ^= chosen != k;
        if (lane != k)
            exchange(t.a(k, lane), t.a(chosen, lane));
        if (with_b)
            exchange(t.b(k, lane), t.b(chosen, lane));
        if (lane >= k) { // each lane writes its row of column k
            const W own = t.note(lane == chosen ? k : lane);
            t.a(lane, k) = lane == k                   ? pivot
                           : weight(pivot) < 0x1p-1022 ? quotient(own, pivot)
                                                       : own * (1 / pivot);
        }
        __syncthreads();
        if (lane > k)
            t.a(k, lane) = t.a(k, lane) - row_times(t, k, &t.a(0, lane), 0, k);
        if (with_b)
            t.b(k, lane) = t.b(k, lane) - row_times(t, k, &t.b(0, lane), 0, k);
        __syncthreads();
    }
    return found;
}

// first = the solutions, for the identity if there is no b. second = whether a is singular.
template <class T> PG_DEVICE void solve(const Team<T> &t) {
    typedef Wide<T> W;
    const pg_factor_problem &p = t.p;
    const bool with_b = t.column < p.sides;
    const i64 start = t.matrix * p.b_step + t.column;
    for (int i = 0; i < p.n && with_b; i++)
        t.b(i, t.lane) =
            p.b ? cast<W>(static_cast<const T *>(p.b)[start + i * p.sides]) : W(i == t.lane);
    const Elimination found = eliminate(t, with_b);
    for (int k = p.n - 1; k >= 0 && with_b; k--)
        t.b(k, t.lane) =
            quotient(t.b(k, t.lane) - row_times(t, k, &t.b(0, t.lane), k + 1, p.n), t.a(k, k));
    t.store_first(found.has_nan || found.singular);
    t.store_info(found.singular);
}

// first = the determinant's sign. second = the logarithm of its size, as a double.
template <class T> PG_DEVICE void slogdet(const Team<T> &t) {
    const Elimination found = eliminate(t, false);
    if (t.lane || !t.stores)
        return;
    Wide<T> sign = found.odd ? -1 : 1;
    f64 logarithm = found.has_nan ? not_a_number<f64>() : 0;
    for (int k = 0; k < t.p.n; k++) {
        if (is_complex<T> || cast<f64>(t.a(k, k)) < 0)
            sign = sign * op::sign(t.a(k, k));
        logarithm += ::log(op::absolute(t.a(k, k)));
    }
    static_cast<T *>(t.p.first)[t.matrix] = cast<T>(found.singular ? Wide<T>(0) : sign);
    static_cast<f64 *>(t.p.second)[t.matrix] = found.singular ? -infinity<f64>() : logarithm;
}

// first = L, from a's lower triangle. second = whether a is not positive definite.
template <class T> PG_DEVICE void cholesky(const Team<T> &t) {
    typedef Wide<T> W;
    const int n = t.p.n, lane = t.lane;
    bool failed = false;
    for (int k = 0; k < n; k++) {
        __syncthreads();
        const f64 square = cast<f64>(t.a(k, k)), root = ::sqrt(square);
        failed |= square <= 0;
        // Here each lane writes its row.
        const W own = t.b(lane, k) = lane < k ? W(0) : lane == k ? W(root) : t.a(lane, k) / root;
        __syncthreads();
        for (int i = lane; i < n && lane > k; i++)
            t.a(i, lane) = t.a(i, lane) - t.b(i, k) * op::conjugate(own);
    }
    t.store_first();
    t.store_info(failed);
}

// LAPACK's larfg on column k: a reflector below the diagonal, R's element on it, tau as its note.
template <class T> PG_DEVICE void make_reflector(const Team<T> &t, int k) {
    const Wide<T> alpha = t.a(k, k);
    const f64 real = cast<f64>(alpha);
    f64 rest = 0;
    for (int i = k + 1; i < t.p.m; i++)
        rest = op::hypot(rest, op::absolute(t.a(i, k)));
    t.note(k) = 0;
    if (rest == 0 && (!is_complex<T> || alpha == real))
        return;
    const f64 beta = -::copysign(op::hypot(rest, op::absolute(alpha)), real);
    for (int i = k + 1; i < t.p.m; i++)
        t.a(i, k) = quotient(t.a(i, k), alpha - beta);
    t.a(k, k) = beta;
    t.note(k) = (beta - alpha) / beta;
}

template <class T> PG_DEVICE void reflect(const Team<T> &t, Wide<T> *own, int k, Wide<T> tau) {
    Wide<T> along = own[k * t.pitch];
    for (int i = k + 1; i < t.p.m; i++)
        along = along + op::conjugate(t.a(i, k)) * own[i * t.pitch];
    along = along * tau;
    own[k * t.pitch] = own[k * t.pitch] - along;
    for (int i = k + 1; i < t.p.m; i++)
        own[i * t.pitch] = own[i * t.pitch] - t.a(i, k) * along;
}

// first = Q, of `sides` columns. second = R, of as many rows.
template <class T> PG_DEVICE void qr(const Team<T> &t) {
    const pg_factor_problem &p = t.p;
    const int lane = t.lane, steps = p.m < p.n ? p.m : p.n;
    for (int k = 0; k < steps; k++) {
        if (lane == k)
            make_reflector(t, k);
        __syncthreads();
        if (lane > k && lane < p.n && t.note(k) != 0)
            reflect(t, &t.a(0, lane), k, op::conjugate(t.note(k)));
    }
    for (int i = 0; i < p.m; i++)
        t.b(i, lane) = i == lane;
    for (int k = lane < steps ? lane : steps - 1; k >= 0; k--)
        reflect(t, &t.b(0, lane), k, t.note(k));
    t.store_first();
    T *r = static_cast<T *>(p.second) + t.matrix * p.sides * p.n + lane;
    for (int i = 0; i < p.sides && lane < p.n && t.stores; i++)
        r[i * p.n] = i <= lane ? cast<T>(t.a(i, lane)) : T(0);
}
} // namespace pg::factor
