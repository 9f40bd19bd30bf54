/* Launching a tape's kernel. src/engine/tape/geometry.c defines the terms. */
#ifndef PG_ABI_FUSED_H
#define PG_ABI_FUSED_H

#include "pg/abi/common.h"

/* What a position beyond the ends of a b c d stands for, under numpy.pad's names. */
typedef enum {
    PG_WRAP,      /* c d | a b c d | a b */
    PG_EDGE,      /* a a | a b c d | d d */
    PG_REFLECT,   /* c b | a b c d | c b */
    PG_SYMMETRIC, /* b a | a b c d | d c */
    PG_CONSTANT,  /* none of them */
} pg_boundary;

/* Fourier transforms along one axis, as plain sums. src/engine/tape/transforms/transforms.h has the
 * terms. */
typedef enum {
    PG_TRANSFORM_FORWARD,
    PG_TRANSFORM_INVERSE,
    PG_TRANSFORM_FROM_REAL,      /* forward, to the halved shape */
    PG_TRANSFORM_TO_REAL,        /* its inverse */
    PG_TRANSFORM_FORWARD_ACROSS, /* along the other axis of square planes */
    PG_TRANSFORM_INVERSE_ACROSS,
    PG_TRANSFORM_SWAP_HALVES, /* fftshift, for any dtype. It too needs whole lines. */
    /* SciPy's cosine transform of type 2, for real lines of even length. Any of the three flags
     * below may be added to it. */
    PG_TRANSFORM_COSINE = 8,
} pg_transform;

#define PG_AS_SINE 1
#define PG_AS_TYPE_3 2
#define PG_AS_ORTHOGONAL 4

/* A round's table of twiddles has a row for each power below this one, and for each multiple of it.
 * The second is how many rows that makes for the powers from 1 up to, but without, `end`. */
#define PG_LOW_POWERS 4
#define PG_TABULATED_POWERS(end)                                                                   \
    ((end) <= PG_LOW_POWERS ? (end)-1 : PG_LOW_POWERS - 1 + ((end)-1) / PG_LOW_POWERS)

/* How a thread moves its lanes of one operand. */
typedef enum {
    PG_ACCESS_EACH,      /* lane by lane */
    PG_ACCESS_PACKED,    /* as whole words, since the lanes are adjacent and aligned */
    PG_ACCESS_SAME,      /* once, since all lanes are one element */
    PG_ACCESS_UNALIGNED, /* byte by byte; its strides count bytes, where others count elements */
    /* Only on the plain path of a kernel with bounds (src/engine/tape/edges.c). */
    PG_ACCESS_STRIDED, /* lane by lane, each the same distance from the last */
    PG_ACCESS_BESIDE,  /* mostly from the lanes of another load, a step or two away */
} pg_access;

/* The kernel's one parameter. The lengths of its arrays and the width of its counts differ from
 * kernel to kernel, so no C struct can describe it. fused/cursor.cuh makes a struct of this list,
 * and src/engine/tape/launch.c writes the same fields one after another. None needs padding.
 *
 * An address and a word have 64 bits. Counts and strides have 32, or 64 for huge arrays. */
#define PG_FUSED_ARGUMENTS(ONE, ARRAY, operands, scalar_words, rank, stride_count)                 \
    ARRAY(address, pointers, operands)       /* each operand's first element */                    \
    ONE(address, workspace)                  /* of a split reduction */                            \
    ARRAY(word, scalars, (scalar_words) + 1) /* one is spare, as C++ has no empty arrays */        \
    ARRAY(count, elements, 2)                /* of each group of axes */                           \
    ARRAY(count, threads, 2)                 /* that each group needs */                           \
    ONE(count, lane_step)                    /* between distant lanes, on the outermost axis */    \
    ONE(divisor, blocks_x)                   /* blockIdx.x counts along x, then along y */         \
    ARRAY(divisor, extents, rank)            /* of the merged axes */                              \
    ARRAY(stride, strides, stride_count)     /* the stride sets, then the words of the bounds */

/* A divisor is these three counts, with which a kernel divides by multiplying. */
#define PG_DIVISOR_COUNTS value, magic, shift

#endif
