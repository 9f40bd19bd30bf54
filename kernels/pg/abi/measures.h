/* Launching regions/measure.cuh, which reduces an image by label. */
#ifndef PG_ABI_MEASURES_H
#define PG_ABI_MEASURES_H

#include "pg/abi/common.h"

#define PG_MEASURE_LANES 8 /* the adjacent elements that a thread takes at once */

/* What is measured, and the shape of the result for n labels. An absent label gives 0, or NaN for a
 * quotient. Two take the result of another as `given`. */
#define PG_MEASURE_SUM 0       /* (n) float64 */
#define PG_MEASURE_MEAN 1      /* (n) float64 */
#define PG_MEASURE_VARIANCE 2  /* (n) float64, given the means */
#define PG_MEASURE_CENTRE 3    /* (n, rank) float64 */
#define PG_MEASURE_EXTREMES 4  /* (2, n) of the values' dtype: the least and the greatest */
#define PG_MEASURE_POSITIONS 5 /* (2, n) int64, given those: the first least and last greatest */
#define PG_MEASURE_BOX 6 /* (n, 2 * rank) int64: each axis's start and stop; needs no values */

/* A label's record is a count, two doubles for each sum, and peaks of up to 8 bytes. */
#define PG_MEASURE_SUMS(measure, rank)                                                             \
    ((measure) < PG_MEASURE_CENTRE ? 1 : (measure) == PG_MEASURE_CENTRE ? 1 + (rank) : 0)
#define PG_MEASURE_PEAKS(measure, rank)                                                            \
    ((measure) == PG_MEASURE_BOX ? 2 * (rank) : (measure) > PG_MEASURE_CENTRE ? 2 : 0)
#define PG_RECORD_BYTES(measure, rank)                                                             \
    (16 + 16 * PG_MEASURE_SUMS(measure, rank) + 8 * PG_MEASURE_PEAKS(measure, rank))

/* The labels that are wanted. A label's slot is its place in this list. */
typedef struct {
    PG_POINTER(const long long) labels; /* or null for the range from `first` */
    long long first;
    /* The first word says whether the labels turned out not to be a range. A hash table follows, of
     * slots plus one. */
    PG_POINTER(unsigned) table;
    unsigned count, table_bits;
} pg_label_index;

typedef struct {
    PG_POINTER(const void) values;
    PG_POINTER(const void) labels;
    PG_POINTER(const void) given;
    PG_POINTER(void) out;
    PG_POINTER(char) records;
    PG_POINTER(char) workspace; /* if the last block to finish is to write the results */
    long long size, block_size; /* without a block size, the launch only writes the results */
    long long slots;
    unsigned divides; /* a sum by its count */
    unsigned extents[32];
} pg_measurement;

#endif
