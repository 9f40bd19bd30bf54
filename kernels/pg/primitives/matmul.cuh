// The matrix products that cuBLAS lacks or is slow at: integers, tiny matrices of any type,
// and thin ones. The same tiles give the distances between all pairs of points.
#pragma once
#include "pg/abi/matmul.h"
#include "pg/combine.cuh"
#include "pg/math/operations.cuh"

namespace pg::matmul {
constexpr int THREADS = PG_BLOCK_THREADS, TILE = PG_MATMUL_TILE;

template <class T> PG_DEVICE T &element(const pg_matmul_matrices &stack, i64 matrix, i64 i, i64 j) {
    return *reinterpret_cast<T *>(stack.data + matrix * stack.batch + i * stack.row +
                                  j * stack.column);
}

// One thread for each element of the result.
template <class T, class Index> PG_DEVICE void direct(const pg_matmul_problem &p) {
    const Index m = p.m, n = p.n, total = p.count * p.m * p.n;
    for (Index at = Index(blockIdx.x) * THREADS + threadIdx.x; at < total;
         at += Index(gridDim.x) * THREADS) {
        const Index j = at % n, i = at / n % m, matrix = at / n / m;
        decltype(widen(T())) sum(0);
#pragma unroll 4
        for (int l = 0; l < int(p.k); l++)
            sum = op::add(sum, op::multiply(widen(element<T>(p.a, matrix, i, l)),
                                            widen(element<T>(p.b, matrix, l, j))));
        element<T>(p.c, matrix, i, j) = cast<T>(sum);
    }
}

// An M by N result of long sums. Each thread holds all of it for its share of the terms, and each
// warp, a row of the block, stores its total as one matrix of c.
template <class T, int M, int N> PG_DEVICE void thin(const pg_matmul_problem &p) {
    const i64 warp = i64(blockIdx.x) * blockDim.y + threadIdx.y;
    T sums[M * N] = {};
    for (i64 l = warp * blockDim.x + threadIdx.x; l < p.k; l += i64(gridDim.x) * THREADS) {
        T column[M], row[N];
#pragma unroll
        for (int i = 0; i < M; i++)
            column[i] = element<T>(p.a, 0, i, l);
#pragma unroll
        for (int j = 0; j < N; j++)
            row[j] = element<T>(p.b, 0, l, j);
#pragma unroll
        for (int at = 0; at < M * N; at++)
            sums[at] = op::add(sums[at], op::multiply(column[at / N], row[at % N]));
    }
#pragma unroll
    for (int at = 0; at < M * N; at++) {
        const T total = combine<false>(sums[at], [](T x, T y) { return op::add(x, y); });
        if (threadIdx.x == 0)
            element<T>(p.c, warp, at / N, at % N) = total;
    }
}

// A tile's threads form a square of SIDE by SIDE, and each computes EACH by EACH results. They take
// the terms DEPTH at a time, from a panel of each operand in shared memory.
constexpr int SIDE = 16, EACH = TILE / SIDE, DEPTH = 16;

template <class T> using Total = typename choose<is_float<T>, T, wrapping<T>>::type;

// Takes one more pair of elements into a result. A pair of zeros changes none.
template <class T, pg_matmul_terms terms>
PG_DEVICE Total<T> with_term(Total<T> total, Total<T> u, Total<T> v) {
    if constexpr (terms == PG_PRODUCTS)
        return is_bool<T> ? total | (u & v) : total + u * v;
    else if constexpr (terms == PG_SQUARED_GAPS)
        return ::fma(u - v, u - v, total);
    else if constexpr (terms == PG_GAPS)
        return total + ::fabs(u - v);
    else
        return ::fmax(total, ::fabs(u - v));
}

// Loads rows `first` onward and columns `from` onward, transposed, with zeros past the edges.
// Neighbouring threads take neighbours in memory.
template <class T>
PG_DEVICE void load_panel(Total<T> (&panel)[DEPTH][TILE + 1], pg_matmul_matrices source, i64 matrix,
                          i64 first, i64 rows, i64 from, i64 columns) {
    const bool along_rows = source.column == sizeof(T);
    for (int at = threadIdx.x; at < DEPTH * TILE; at += THREADS) {
        const int i = along_rows ? at / DEPTH : at % TILE, l = along_rows ? at % DEPTH : at / TILE;
        const bool inside = first + i < rows && from + l < columns;
        panel[l][i] = inside ? element<T>(source, matrix, first + i, from + l) : T(0);
    }
}

// One block for each tile of the result. Products are of integers or bools.
template <class T, pg_matmul_terms terms> PG_DEVICE void tiled(const pg_matmul_problem &p) {
    __shared__ Total<T> left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
    const pg_matmul_matrices b_transposed = {p.b.data, p.b.batch, p.b.column, p.b.row};
    const i64 across = (p.n + TILE - 1) / TILE, down = (p.m + TILE - 1) / TILE;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    for (i64 tile = blockIdx.x; tile < p.count * down * across; tile += gridDim.x) {
        const i64 column = tile % across * TILE, row = tile / across % down * TILE;
        const i64 matrix = tile / across / down;
        Total<T> sums[EACH][EACH] = {};
        for (i64 from = 0; from < p.k; from += DEPTH) {
            load_panel<T>(left, p.a, matrix, row, p.m, from, p.k);
            load_panel<T>(right, b_transposed, matrix, column, p.n, from, p.k);
            __syncthreads();
#pragma unroll 4
            for (int l = 0; l < DEPTH; l++)
#pragma unroll
                for (int at = 0; at < EACH * EACH; at++) {
                    const int i = at / EACH, j = at % EACH;
                    sums[i][j] = with_term<T, terms>(sums[i][j], left[l][y + i * SIDE],
                                                     right[l][x + j * SIDE]);
                }
            __syncthreads();
        }
#pragma unroll
        for (int at = 0; at < EACH * EACH; at++) {
            const i64 i = row + y + at / EACH * SIDE, j = column + x + at % EACH * SIDE;
            if (i < p.m && j < p.n)
                element<T>(p.c, matrix, i, j) = T(sums[at / EACH][at % EACH]);
        }
    }
}
} // namespace pg::matmul
