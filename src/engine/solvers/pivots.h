/* The permutation that the exchanges of an LU factorisation come to. */
#ifndef PG_PIVOTS_H
#define PG_PIVOTS_H

#include "engine/engine.h"

/* Along the last axis, row k is exchanged in turn with row pivots[k]. `order` gets the row that
 * ends in each place, or with `inverse` the place in which each row ends. Both are int32, and
 * `order` is dense and not empty. A pivot that is out of range shows as INT32_MAX in it. */
int pg_order_of_pivots(const pg_view *pivots, bool inverse, const pg_view *order);

#endif
