// The matrix products that cuBLAS lacks or is slow at: integers, tiny matrices of any type,
// and thin ones.
#pragma once
#include "pg/combine.cuh"
#include "pg/math/operations.cuh"

namespace pg::matmul {
// src/engine/primitives/matmul_kernels.c has the same structs and sizes. Distances are in bytes.
struct Matrices {
    char *data;
    i64 batch, row, column;
    template <class T> PG_DEVICE T &at(i64 matrix, i64 i, i64 j) const {
        return *reinterpret_cast<T *>(data + matrix * batch + i * row + j * column);
    }
};
struct Product {
    Matrices a, b, c;
    i64 count, m, n, k;
};
constexpr int THREADS = 256, TILE = 64;

// One thread for each element of the result.
template <class T, class Index> PG_DEVICE void direct(const Product &p) {
    const Index m = p.m, n = p.n, total = p.count * p.m * p.n;
    for (Index at = Index(blockIdx.x) * THREADS + threadIdx.x; at < total;
         at += Index(gridDim.x) * THREADS) {
        const Index j = at % n, i = at / n % m, matrix = at / n / m;
        decltype(widen(T())) sum(0);
#pragma unroll 4
        for (int l = 0; l < int(p.k); l++)
            sum = op::add(
                sum, op::multiply(widen(p.a.at<T>(matrix, i, l)), widen(p.b.at<T>(matrix, l, j))));
        p.c.at<T>(matrix, i, j) = cast<T>(sum);
    }
}

// An M by N result of long sums. Each thread holds all of it for its share of the terms, and each
// warp, a row of the block, stores its total as one matrix of c.
template <class T, int M, int N> PG_DEVICE void thin(const Product &p) {
    const i64 warp = i64(blockIdx.x) * blockDim.y + threadIdx.y;
    T sums[M * N] = {};
    for (i64 l = warp * blockDim.x + threadIdx.x; l < p.k; l += i64(gridDim.x) * THREADS) {
        T column[M], row[N];
#pragma unroll
        for (int i = 0; i < M; i++)
            column[i] = p.a.at<T>(0, i, l);
#pragma unroll
        for (int j = 0; j < N; j++)
            row[j] = p.b.at<T>(0, l, j);
#pragma unroll
        for (int at = 0; at < M * N; at++)
            sums[at] = op::add(sums[at], op::multiply(column[at / N], row[at % N]));
    }
#pragma unroll
    for (int at = 0; at < M * N; at++) {
        const T total = combine<false>(sums[at], [](T x, T y) { return op::add(x, y); });
        if (threadIdx.x == 0)
            p.c.at<T>(warp, at / N, at % N) = total;
    }
}

constexpr int SIDE = 16, EACH = TILE / SIDE, DEPTH = 16;

// Loads rows `first` onward and columns `from` onward, transposed, with zeros past the edges.
// Neighbouring threads take neighbours in memory.
template <class T>
PG_DEVICE void load_panel(wrapping<T> (&panel)[DEPTH][TILE + 1], Matrices source, i64 matrix,
                          i64 first, i64 rows, i64 from, i64 columns) {
    const bool along_rows = source.column == sizeof(T);
    for (int at = threadIdx.x; at < DEPTH * TILE; at += THREADS) {
        const int i = along_rows ? at / DEPTH : at % TILE, l = along_rows ? at % DEPTH : at / TILE;
        const bool inside = first + i < rows && from + l < columns;
        panel[l][i] = inside ? source.at<T>(matrix, first + i, from + l) : T(0);
    }
}

// One block for each tile of the result, for integers and bool.
template <class T, class> PG_DEVICE void tiled(const Product &p) {
    __shared__ wrapping<T> left[DEPTH][TILE + 1], right[DEPTH][TILE + 1];
    const Matrices b_transposed = {p.b.data, p.b.batch, p.b.column, p.b.row};
    const i64 across = (p.n + TILE - 1) / TILE, down = (p.m + TILE - 1) / TILE;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    for (i64 tile = blockIdx.x; tile < p.count * down * across; tile += gridDim.x) {
        const i64 column = tile % across * TILE, row = tile / across % down * TILE;
        const i64 matrix = tile / across / down;
        wrapping<T> sums[EACH][EACH] = {};
        for (i64 from = 0; from < p.k; from += DEPTH) {
            load_panel<T>(left, p.a, matrix, row, p.m, from, p.k);
            load_panel<T>(right, b_transposed, matrix, column, p.n, from, p.k);
            __syncthreads();
#pragma unroll 4
            for (int l = 0; l < DEPTH; l++)
#pragma unroll
                for (int at = 0; at < EACH * EACH; at++) {
                    const int i = at / EACH, j = at % EACH;
                    const wrapping<T> u = left[l][y + i * SIDE], v = right[l][x + j * SIDE];
                    sums[i][j] = is_bool<T> ? sums[i][j] | (u & v) : sums[i][j] + u * v;
                }
            __syncthreads();
        }
#pragma unroll
        for (int at = 0; at < EACH * EACH; at++) {
            const i64 i = row + y + at / EACH * SIDE, j = column + x + at % EACH * SIDE;
            if (i < p.m && j < p.n)
                p.c.at<T>(matrix, i, j) = T(sums[at / EACH][at % EACH]);
        }
    }
}
} // namespace pg::matmul
