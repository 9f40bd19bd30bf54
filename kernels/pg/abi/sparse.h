/* Launching the kernels of sparse/. src/engine/sparse/product.c explains the terms. */
#ifndef PG_ABI_SPARSE_H
#define PG_ABI_SPARSE_H

#include "pg/abi/common.h"

#define PG_SPARSE_TILE 1024                       /* the most steps that a tile has */
#define PG_SPARSE_SHORT_ROW (PG_SPARSE_TILE / 16) /* the most entries of an uncut row */
#define PG_SPARSE_SPACING (PG_SPARSE_TILE - PG_SPARSE_SHORT_ROW)

/* The positions of the entries of a CSR matrix. */
typedef struct {
    PG_POINTER(const void) indptr;
    PG_POINTER(const void) indices;
    long long rows, entries; /* the length of indptr less one, and that of indices */
} pg_pattern;

/* Where a tile begins. */
typedef struct {
    long long row, entry;
    unsigned first_tile, last_tile; /* that share the row; both 0 if the cut is between rows */
    unsigned arrivals;              /* at a row's last cut, how many of its tiles have finished */
    unsigned padding;
} pg_cut;

typedef struct {
    pg_pattern pattern;
    PG_POINTER(const void) data;
    PG_POINTER(pg_cut) cuts;
    PG_POINTER(const void) x; /* of shape (length, width) */
    PG_POINTER(void) out;     /* of shape (rows, width) */
    PG_POINTER(void) pieces;  /* of shape (tiles, 2, width): for a tile's first and last row */
    /* One for each block, at zero, if several blocks share a tile. Otherwise the cuts' serve. */
    PG_POINTER(unsigned) arrivals;
    PG_POINTER(void) dots; /* for each tile, its part of vdot(x, out); may be null */
    long long length, width;
} pg_sparse_product;

/* What a survey finds, each as 64 bits. */
typedef enum {
    PG_FIRST_POINTER,
    PG_LAST_POINTER,
    PG_FALLING_POINTERS,
    PG_HIGHEST_INDEX,    /* compared as unsigned, so any negative one wins */
    PG_FALLING_INDICES,  /* how many are below the one before them in their row, */
    PG_REPEATED_INDICES, /* and how many equal it */
    PG_FINDINGS
} pg_finding;

#endif
