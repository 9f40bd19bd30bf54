/* Binary morphology on bitmaps, which have 32 elements to a word.
 *
 * A bitmap lays the elements out in C order, with a *margin* at the end of each axis and a *guard*
 * before and after the whole. Both hold the border's value, and are as wide as the structure
 * reaches. So a neighbour is at the same distance from every element, in any number of dimensions,
 * and a step tests no coordinate.
 *
 * The structure is then a list of *runs*: up to 32 adjacent bits, at some distance. An erosion
 * keeps the elements for which all are set. A dilation is the erosion of the complement by the
 * reflected runs.
 *
 * The *phases* are packing, each step, and unpacking. They work on a *stretch* of the bitmap. If
 * they are *fused*, each block has one in shared memory, with a *halo* at each end that is as wide
 * as all the steps reach. Otherwise each phase is a launch, and the stretch is the whole. */
#ifndef PG_BINARY_H
#define PG_BINARY_H

#include "engine/primitives/primitives.h"
#include "pg/abi/binary.h"

typedef struct {
    int axis_count;
    int64_t extents[PG_MAX_RANK];
    int64_t pitches[PG_MAX_RANK]; /* the same with the margins */
    int64_t reach;                /* the distance to the furthest bit of a run */
    int64_t steps[PG_MORPH_STAGES];
    bool border;
} pg_morphology;

/* The elements of `in`, `mask` and `out` are bytes, and nonzero is true. Only those where the mask
 * is true may change; it may be NULL. `out` is dense in C order, not empty, and apart from `in`.
 * There is at least one step.
 *
 * `runs` is int32, with a column for each: the distance to its start in whole words, and then the
 * bits that remain plus 32 times its length. A negative length, which only an erosion can take,
 * asks for clear bits in place of set ones. Runs of one length should be together. */
int pg_morph(const pg_view *in, const pg_view *mask, const pg_morphology *, const pg_view *runs,
             const pg_view *out);

#endif
