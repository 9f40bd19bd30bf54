/* Fourier transforms as nodes of a tape. Private to the engine.
 *
 * Terms
 *   line     The elements along the transformed axis. A block owns whole lines. Its threads keep
 *            them in registers, with the tape's other work in stages between the transforms.
 *   points   The complex numbers that are transformed. A real line of even length is *paired*: each
 *            two neighbours make a point, and are a thread's two lanes.
 *   steps    The points of one thread. Of T threads, thread t has those at t, t + T, t + 2 T, ...
 *   round    One sweep of butterflies, each over `radix` points. Between two rounds the points pass
 *            through *cells* in shared memory. The first and last radices divide the steps, so
 *            those rounds need no such pass to meet the stages.
 *   halved   Of the shape of a real line's spectrum, with n / 2 + 1 in place of n. A tape with real
 *            transforms has the real shape, but some of its operands and stages are halved.
 *   abreast  Lines that lie side by side in memory, as columns do, and go to neighbouring threads.
 *            A block has a few *groups* of so many.
 *   plane    A small square of the two fastest axes. A block can own it whole, and transform across
 *            its lines too, by transposing it in shared memory.
 *
 * The rounds fix the bits of the result. They depend only on the shape, axis, layout and dtype, and
 * never on the tape. kernels/pg/fused/transform_kernel.cuh is the kernel's side of all this. */
#ifndef PG_TRANSFORMS_H
#define PG_TRANSFORMS_H

#include "engine/engine.h"

enum {
    PG_MAX_TRANSFORM_NODES = 7,
    /* Each transform repeats the code of all the rounds, and takes 0.2 s to compile. */
    PG_TRANSFORM_COST = 160,
    PG_MAX_COST_OF_TRANSFORMS = 4 * PG_TRANSFORM_COST,
    PG_MAX_ROUNDS = 6,
    PG_MAX_RADIX = 25,
};

static inline int pg_transform_cost(pg_transform kind) {
    return kind == PG_TRANSFORM_SWAP_HALVES ? 0 : PG_TRANSFORM_COST;
}

static inline bool pg_is_trigonometric(pg_transform kind) { return kind >= PG_TRANSFORM_COSINE; }

static inline bool pg_goes_across(pg_transform kind) {
    return kind == PG_TRANSFORM_FORWARD_ACROSS || kind == PG_TRANSFORM_INVERSE_ACROSS;
}

/* Part of kernel keys, so it has no padding. */
typedef struct {
    uint16_t points;
    uint8_t dtype; /* of a point */
    uint8_t is_real, is_paired, steps;
    uint8_t radices[PG_MAX_ROUNDS]; /* ended by 0, if there are fewer */
} pg_rounds;

typedef struct {
    pg_rounds rounds;
    int axis;
    uint32_t whole_axes; /* which a block may need all of: that one, and the other of any planes */
    uint8_t order[PG_MAX_RANK]; /* of the axes, from slowest to fastest in memory */
} pg_transform_plan;

/* Of a block's points. That is half of a multiprocessor's registers. */
enum { PG_MAX_BLOCK_LINE_BYTES = 128 << 10 };

static inline int64_t pg_shared_bytes_for_lines(const pg_context *context) {
    int bytes = context->device->shared_bytes;
    return bytes < pg_settings.shared_bytes ? bytes : pg_settings.shared_bytes;
}

static inline int pg_line_threads(const pg_rounds *r) {
    int threads = r->points / r->steps;
    PG_ASSUME(threads > 0);
    return threads;
}

static inline int pg_round_count(const pg_rounds *r) {
    int count = 0;
    while (count < PG_MAX_ROUNDS && r->radices[count])
        count++;
    return count;
}

/* The most points that a thread has in any round. */
int pg_most_points_held(const pg_rounds *);
/* Sets all but the order, which is given. `shape` is the tape's. In planes, the plan's axis is the
 * fastest, whichever is asked for. */
void pg_plan_transform(pg_context *, pg_transform_plan *, const int64_t *shape, int rank, int axis,
                       pg_dtype, bool is_real);

/* The rounds that were chosen lately, since the search takes some microseconds. */
typedef struct {
    uint32_t question;
    pg_rounds answer;
} pg_known_rounds;
enum { PG_KNOWN_ROUNDS = 61 };

#endif
