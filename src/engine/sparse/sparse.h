/* The primitives of sparse matrices, on the three vectors of the CSR format.
 *
 * As in primitives/primitives.h, inputs have any layout and outputs are dense and apart from them.
 * No kernel here goes out of bounds, whatever a pattern holds. cuSPARSE would, so the caller
 * surveys a pattern before any other use, and hears of a malformed one then. */
#ifndef PG_SPARSE_H
#define PG_SPARSE_H

#include "engine/primitives/primitives.h"
#include "library/cusparse.h"
#include "pg/abi/sparse.h"

/* indptr is not empty, and has the dtype of indices: int32 or int64. There are as many data as
 * indices, or else `data` is NULL where only the pattern matters. */
typedef struct {
    const pg_view *indptr, *indices, *data;
} pg_csr;

/* pattern.c */

/* `findings` has an int64 for each pg_finding. */
int pg_survey_pattern(const pg_csr *, const pg_view *findings);
/* For sorted rows, at least one: out = the entry at each row and column, or where there is none,
 * the complement of the number of entries before that place. All have the pattern's dtype. */
int pg_locate_entries(const pg_csr *, const pg_view *rows, const pg_view *columns,
                      const pg_view *out);
/* Needs no lock. */
int64_t pg_count_tiles(const pg_csr *);
/* `cuts` has the bytes of a pg_cut for each tile, and of one more. */
int pg_cut_into_tiles(const pg_csr *, const pg_view *cuts);
/* pg_scratch_input for a pattern. */
pg_pattern pg_scratch_pattern(pg_scratch *, const pg_csr *);

/* product.c */

/* out = the matrix times x, a vector or a matrix, in out's dtype. `dots` is NULL, or for a square
 * matrix and a vector gets each tile's part of vdot(x, out). */
int pg_sparse_times_dense(const pg_csr *, const pg_view *cuts, const pg_view *x, const pg_view *out,
                          const pg_view *dots);

/* by_library.c: for canonical matrices with int32 indices, and float32, float64 or complex data.
 * All views are plain buffers on one device. */

/* Fills in c with a times b, which has so many columns. It has room for any such product. Returns
 * 0, -1, or PG_CUSPARSE_DECLINES. */
int pg_sparse_times_sparse(const pg_csr *a, const pg_csr *b, int64_t columns, const pg_csr *c);
/* Solves a x = b. The triangle comes zeroed but for its settings, or from an earlier call with the
 * same arrays in `a` and the same shape of b. */
int pg_solve_triangle(pg_triangle *, const pg_csr *a, const pg_view *b, const pg_view *x);

#endif
