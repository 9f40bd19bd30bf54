// Adding a vector w to an orthonormal basis V, in two passes over V, for gmres and eigsh.
//
// Gram-Schmidt by h = V' w lets the errors of the basis grow from row to row, and the usual cure is
// to do it all twice. That would give h - E h, where E = V' V - I. So the first pass also measures
// the newest row of E, which costs no more memory traffic, and the small correction is made on h.
//
// The first number of each sweep is the `row` that w is to become. The rows before it are V. A
// method's State has `beta`, the norm of what is left of w, or zero if nothing is, and:
//
//   extends     whether Project and Subtract are to run
//   take_norms  which gets the norms of w before and after
#pragma once
#include "pg/solvers/sweep.cuh"

namespace pg::krylov {
// What follows the state. pygpu/scipy/sparse/linalg/_basis.py makes the room.
struct Tables {
    Wide *betas;   // for each row
    Wide *columns; // for each row, its w in terms of the rows before it
    Wide *errors;  // E
    Wide *dots, *factors, *cosines, *sines, *targets;
    i64 rows;

    PG_DEVICE Tables(const pg_sweep &call) : rows(call.rows) {
        betas = reinterpret_cast<Wide *>(static_cast<f64 *>(call.state) + PG_SWEEP_STATE_DOUBLES);
        columns = betas + rows, errors = columns + rows * rows, dots = errors + rows * rows;
        factors = dots + rows, cosines = factors + rows, sines = cosines + rows;
        targets = sines + rows;
    }
    PG_DEVICE Wide *column(int row) const { return columns + row * rows; }
};

PG_DEVICE int row_of(const pg_sweep &call) { return int(call.numbers[0]); }

// The rows whose loads a thread issues together.
constexpr int GROUP = is_complex<T> ? 4 : 8;

// Adds to `start` the first rows of a basis, each times its factor, over the block's share.
// `take` gets each element's place, its start and its sum.
template <class Take>
PG_DEVICE void add_rows(const pg_sweep &call, const T *start, const T *basis, int count,
                        Take take) {
    constexpr int EACH = PG_WORD_BYTES / sizeof(T) * (is_complex<T> ? 2 : 1); // elements at once
    const Wide *factors = Tables(call).factors;
    const Share share(call, false);
    for (i64 at = share.first + threadIdx.x; at < share.end; at += EACH * PG_BLOCK_THREADS) {
        const i64 left = share.end - at;
        T starts[EACH], sums[EACH] = {};
#pragma unroll
        for (int e = 0; e < EACH; e++)
            starts[e] = e * PG_BLOCK_THREADS < left ? start[at + e * PG_BLOCK_THREADS] : T(0);
        for (int first = 0; first < count; first += GROUP) {
            const T *group = basis + first * call.pitch + at;
            T values[GROUP][EACH];
#pragma unroll
            for (int i = 0; i < GROUP; i++)
#pragma unroll
                for (int e = 0; e < EACH; e++)
                    values[i][e] = first + i < count && e * PG_BLOCK_THREADS < left
                                       ? group[i * call.pitch + e * PG_BLOCK_THREADS]
                                       : T(0);
#pragma unroll
            for (int i = 0; i < GROUP; i++) {
                const T factor = first + i < count ? cast<T>(factors[first + i]) : T(0);
#pragma unroll
                for (int e = 0; e < EACH; e++)
                    sums[e] = sums[e] + factor * values[i][e];
            }
        }
#pragma unroll
        for (int e = 0; e < EACH; e++)
            if (e * PG_BLOCK_THREADS < left)
                take(at + e * PG_BLOCK_THREADS, starts[e], starts[e] + sums[e]);
    }
}

// Finds h. The operands are the basis, the same again or for a weighted inner product its rows
// times the weight, and w. A second number that is not zero says that this refines an earlier h.
struct Project {
    typedef Sums<Wide, 2> Pair; // a row times w, and times the newest row
    static_assert(sizeof(Pair) <= PG_SWEEP_ROW_BYTES);

    template <class State> static PG_DEVICE bool runs(State &s, const pg_sweep &call) {
        return s.extends(call);
    }

    static PG_DEVICE void publish_group(const pg_sweep &call, int first) {
        const int row = row_of(call);
        const T *newest = operand(call, 0) + (row - 1) * call.pitch, *w = operand(call, 2);
        const T *group = operand(call, 1) + first * call.pitch;
        const Share share(call, true);
        Sums<T, 2> sums[GROUP] = {};
#pragma unroll 2
        for (i64 at = share.first + threadIdx.x; at < share.end; at += PG_BLOCK_THREADS) {
            const T own = w[at], last = newest[at];
#pragma unroll
            for (int i = 0; i < GROUP; i++) {
                const T value = first + i < row ? conjugate(group[i * call.pitch + at]) : T(0);
                sums[i] = sums[i] + Sums<T, 2>{value * own, value * last};
            }
        }
        // A warp adds up each row, which takes far fewer shuffles than if each warp did all rows.
        __shared__ Words<Sums<T, 2>> cells[GROUP][PG_BLOCK_THREADS];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < GROUP; i++)
            cells[i][threadIdx.x] = Words<Sums<T, 2>>::of(sums[i]);
        __syncthreads();
        const int i = threadIdx.x / PG_WARP_THREADS;
        if (i >= GROUP || first + i >= row)
            return;
        const Pair total = sum_by_warp(PG_BLOCK_THREADS, [&](u32 thread) {
            cells[i][thread].copy_to(sums[0]);
            return Pair{cast<Wide>(sums[0].of[0]), cast<Wide>(sums[0].of[1])};
        });
        if (threadIdx.x % PG_WARP_THREADS == 0)
            publish(partials_of(call), (first + i) * gridDim.x + blockIdx.x, total);
    }

    template <class Term> static PG_DEVICE Pair sum_by_warp(u32 count, Term term) {
        Pair total = {};
#pragma unroll 8
        for (u32 i = threadIdx.x % PG_WARP_THREADS; i < count; i += PG_WARP_THREADS)
            total = total + term(i);
        return warp_total(total);
    }

    static PG_DEVICE void finish(const pg_sweep &call) {
        constexpr int WARPS = PG_BLOCK_THREADS / PG_WARP_THREADS;
        const int row = row_of(call), newest = row - 1;
        const Tables t(call);
        for (int i = threadIdx.x / PG_WARP_THREADS; i < row; i += WARPS) {
            const Pair total = sum_by_warp(gridDim.x, [&](u32 block) {
                Pair pair;
                collect(partials_of(call), i * gridDim.x + block, pair);
                return pair;
            });
            if (threadIdx.x % PG_WARP_THREADS == 0) {
                const Wide error = total.of[1] - f64(i == newest);
                t.dots[i] = total.of[0];
                t.errors[i * t.rows + newest] = conjugate(error);
                t.errors[newest * t.rows + i] = error;
            }
        }
        __syncthreads();
        for (int i = threadIdx.x; i < row; i += PG_BLOCK_THREADS) {
            Wide h = t.dots[i];
#pragma unroll 8
            for (int j = 0; j < row; j++)
                h = h - t.errors[j * t.rows + i] * t.dots[j];
            t.factors[i] = -h;
            t.column(row)[i] = call.numbers[1] ? t.column(row)[i] + h : h;
        }
    }

    template <class, class State> static PG_DEVICE void sweep(State &, const pg_sweep &call) {
        for (int first = 0; first < row_of(call); first += GROUP)
            publish_group(call, first);
        if (ends_last(call))
            finish(call);
    }
};

// The row becomes w - V h. The operands are the basis and w, and the numbers are Project's.
struct Subtract : Project {
    template <class, class State> static PG_DEVICE void sweep(State &s, const pg_sweep &call) {
        const int row = row_of(call);
        T *basis = operand(call, 0);
        Sums<f64, 2> squares = {};
        add_rows(call, operand(call, 1), basis, row, [&](i64 at, T w, T rest) {
            basis[row * call.pitch + at] = rest;
            squares.of[0] += squared_size(cast<Wide>(w));
            squares.of[1] += squared_size(cast<Wide>(rest));
        });
        if (!gets_total(call, squares))
            return;
        const f64 before = ::sqrt(squares.of[0]), after = ::sqrt(squares.of[1]);
        s.beta = after <= EPSILON * before && ::isfinite(before) ? 0 : after;
        s.take_norms(call, before);
    }
};

// Divides the row by its norm. It always runs, and leaves zeros where the basis has ended, so that
// the operator never gets what memory happened to hold. With a weight, there follow the weighted
// row, and then what it is to be made from and the row's weighted square.
struct Normalise : Opening<Elementwise<2, 3>> {
    static constexpr bool BACKWARD = true;
    Real scale;
    template <class State> PG_DEVICE Normalise(State &s, const pg_sweep &call) {
        const f64 beta = s.beta && call.operands[3] ? ::sqrt(cast<f64>(scalar(call, 3))) : s.beta;
        scale = reciprocal_or_zero(beta);
        if (blockIdx.x == 0 && threadIdx.x == 0)
            Tables(call).betas[row_of(call)] = beta;
    }
    PG_DEVICE void apply(Elements &elements, Real *) const {
        auto &[row, weighted, source] = elements;
        row = scale == 0 ? T(0) : row * scale;
        weighted = source * scale;
    }
};
} // namespace pg::krylov
