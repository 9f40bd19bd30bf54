/* Rank filters: each result is the element that has a given rank in its window. NaN ranks last.
 *
 * A *footprint* says which places of a box belong to the window. There are two methods.
 *
 * A *network* is a fixed sequence of minima and maxima, made for one footprint and rank. A thread
 * runs it in registers for a *tile* of neighbouring results, which share most of the work.
 *
 * *Planes* serve any window with the same few kernels. Plane b holds bit b of every element's sort
 * key, 32 elements to a word, along *lines* that have been extended at both ends. A thread finds
 * its result a bit at a time, by counting those bits among the elements that can still be it.
 *
 * The input is real and has any layout. The output has its shape and dtype, is dense in C order,
 * not empty, and apart from it. */
#ifndef PG_RANKS_H
#define PG_RANKS_H

#include "engine/primitives/primitives.h"
#include "pg/abi/ranks.h"

typedef struct {
    int64_t shape[PG_MAX_RANK];  /* of the footprint's box */
    int64_t before[PG_MAX_RANK]; /* how far it reaches back from the result's place */
    int64_t count, rank;         /* the elements in a window, and which of them to take */
    pg_boundary rule;
    pg_scalar fill; /* for PG_CONSTANT */
} pg_rank_window;

/* network.c */

enum { PG_NETWORK_ELEMENTS = 256, PG_NETWORK_BOX = 1024 };

typedef struct {
    uint16_t axis_count, count, rank;
    uint16_t shape[PG_NETWORK_AXES];
    uint16_t tile[PG_NETWORK_AXES];        /* powers of two, with a product of at most 16 */
    uint8_t footprint[PG_NETWORK_BOX / 8]; /* a bit for each place, in C order */
} pg_network;

/* Writes the statements that set results[], in C order, from calls of at(place). Places count in
 * C order through the box that the tile's windows cover. */
void pg_write_network(FILE *, const pg_network *);

/* by_network.c */

/* `footprint` is as in pg_network, or NULL for a whole box. Returns 1, 0 if a network does not suit
 * this window or is not worth compiling for this input, or -1. */
int pg_rank_by_network(const pg_view *in, const pg_rank_window *, const uint8_t *footprint,
                       const pg_view *out);
/* Whether kernels must count the elements in 64 bits. */
static inline bool pg_needs_wide_index(int64_t size) { return size > INT32_MAX / 2; }

/* by_planes.c */

/* `table` is int32, as pg_planes_call describes it. Its words lie along `axis`, where their offsets
 * count from the window's start. If `axis` is -1, each element is a line and each word a bit. */
int pg_rank_by_planes(const pg_view *in, const pg_rank_window *, int axis, const pg_view *table,
                      const pg_view *out);

#endif
