/* The primitives for the regions of an image: finding them, measuring them, and the distances
 * within them. They keep the rules of engine/primitives/primitives.h. */
#ifndef PG_REGIONS_H
#define PG_REGIONS_H

#include "engine/primitives/primitives.h"

/* label.c */

/* Numbers the connected components of a bool mask from 1, in the order of their first elements.
 * The structure is 3 ** rank bytes that are symmetric about their centre, or NULL for one step
 * along any axis. `count` is a new 0-d int64 array. */
int pg_label(const pg_view *mask, const char *structure, const pg_view *out, const pg_view *count);

#endif
