/* Which lengths a tape can transform, and in which rounds. transforms.h has the terms.
 *
 * The rounds are the cheapest that a search finds, by a rough count of the instructions for each
 * point. Changing a number here changes the last bits of transforms. */
#include <math.h>

#include "engine/tape/tape.h"
#include "engine/tuning.h"

enum {
    MAX_POINTS = 8192,
    MAX_HELD = 32,
    MIN_STEPS = 8, /* with fewer, a thread has few loads in flight */
    /* For a thread's points. Past the first its code gets long, and past the second few fit. */
    FEW_REGISTERS = 16,
    MANY_REGISTERS = 32,
    MANY_STEPS_DOWN_COLUMNS = 20, /* where more steps let a block take more lines */
    /* A larger plane leaves a multiprocessor one block, and two kernels are as fast. */
    MAX_PLANE_BYTES = 32 << 10,
    SLACK_BYTES = 1024, /* with a quarter more, it covers the gaps between cells (tiling.c) */
};

static const double EXCHANGE_COST = 10, TWIDDLE_COST = 6, COST_PER_DOUBLING = 2.5,
                    COST_PER_REGISTER = 0.3, COST_PER_SCARCE_REGISTER = 0.7,
                    COST_OF_NARROW_RUNS = 8, COST_OF_RAGGED_RUNS = 22, COST_OF_WASTED_SECTORS = 40;

static int64_t points_of(int64_t length, bool is_real) {
    return is_real && length % 2 == 0 ? length / 2 : length;
}

static bool fits_block(const pg_context *context, int64_t bytes) {
    return bytes <= PG_MAX_BLOCK_LINE_BYTES &&
           bytes + bytes / 4 + SLACK_BYTES <= pg_shared_bytes_for_lines(context);
}

bool pg_can_transform(const pg_context *context, int64_t length, pg_dtype dtype, bool is_real,
                      bool is_fastest) {
    int64_t points = points_of(length, is_real), rest = points;
    for (int prime = 2; prime <= 7; prime++)
        while (rest % prime == 0)
            rest /= prime;
    /* A block of columns may waste half of each sector, except where cuFFT is at its best. */
    int abreast_bytes = points & (points - 1) ? PG_SECTOR_BYTES / 2 : PG_SECTOR_BYTES;
    int64_t bytes = points * (is_fastest ? pg_dtypes[dtype].size : abreast_bytes);
    return rest == 1 && points >= 2 && points <= MAX_POINTS && fits_block(context, bytes);
}

bool pg_transform_fills_sectors(const pg_context *context, int64_t length, pg_dtype dtype) {
    int steps = PG_MAX_RADIX;
    while (length % steps)
        steps--;
    return pg_can_transform(context, length, dtype, false, false) &&
           fits_block(context, length * PG_SECTOR_BYTES) &&
           length / steps * (PG_SECTOR_BYTES / pg_dtypes[dtype].size) <= PG_MAX_BLOCK_THREADS;
}

static int held_in_round(const pg_rounds *r, int radix) {
    PG_ASSUME(radix > 0);
    return (int)pg_divide_up(r->points / radix, pg_line_threads(r)) * radix;
}

int pg_most_points_held(const pg_rounds *r) {
    int most = 0;
    for (int i = 0; i < pg_round_count(r); i++)
        most = held_in_round(r, r->radices[i]) > most ? held_in_round(r, r->radices[i]) : most;
    return most;
}

typedef struct {
    bool is_fastest, is_small, in_planes;
    pg_rounds draft, best;
    double least_cost;
} search;

/* Memory delivers whole sectors, and is quickest with two or more together. */
static double cost_of_access(const search *s) {
    const pg_rounds *r = &s->draft;
    int size = pg_dtypes[r->dtype].size, threads = pg_line_threads(r);
    if (!s->is_fastest) { /* each thread that a line takes leaves a block fewer lines abreast */
        int run = PG_MAX_BLOCK_THREADS * size / threads;
        return (run < PG_SECTOR_BYTES ? COST_OF_WASTED_SECTORS : 0) +
               (s->is_small ? 0
                            : COST_OF_NARROW_RUNS *
                                  ((run < 4 * PG_SECTOR_BYTES) + (run < 8 * PG_SECTOR_BYTES)));
    }
    int run = threads * size;
    bool is_ragged =
        run % PG_SECTOR_BYTES ? run < 4 * PG_SECTOR_BYTES : run == PG_SECTOR_BYTES && r->steps > 4;
    return (run < PG_SECTOR_BYTES ? COST_OF_WASTED_SECTORS : 0) +
           (is_ragged && !s->is_small && !s->in_planes ? COST_OF_RAGGED_RUNS : 0);
}

static double cost_of(const search *s) {
    const pg_rounds *r = &s->draft;
    int size = pg_dtypes[r->dtype].size, registers = pg_most_points_held(r) * size / 4;
    double cost = cost_of_access(s);
    for (int i = 0; i < pg_round_count(r); i++) {
        int radix = r->radices[i];
        double each = COST_PER_DOUBLING * log2(radix) +
                      (i ? EXCHANGE_COST + TWIDDLE_COST * (radix - 1) / radix : 0);
        cost += each * held_in_round(r, radix) / r->steps; /* idle threads count too */
    }
    int many = s->is_small     ? FEW_REGISTERS
               : s->is_fastest ? MANY_REGISTERS
                               : MANY_STEPS_DOWN_COLUMNS * size / 4;
    cost += registers > FEW_REGISTERS ? COST_PER_REGISTER * (registers - FEW_REGISTERS) : 0;
    cost += registers > many ? COST_PER_SCARCE_REGISTER * (registers - many) : 0;
    return cost + (r->steps * size < MIN_STEPS * 8 ? MIN_STEPS - r->steps : 0);
}

/* Tries each way to go on from this round, with `rest` the product of the radices to come. A last
 * radix of one only brings the points back to their threads. */
static void try_rounds(search *s, int round, int rest) {
    pg_rounds *r = &s->draft;
    for (int radix = rest < PG_MAX_RADIX ? rest : PG_MAX_RADIX; radix >= (rest > 1 ? 2 : 1);
         radix--) {
        bool meets_stages = r->steps % radix == 0;
        if (rest % radix || (!round && !meets_stages) || held_in_round(r, radix) > MAX_HELD)
            continue;
        r->radices[round] = (uint8_t)radix;
        double cost = cost_of(s);
        if (cost < s->least_cost && radix == rest && meets_stages) {
            s->least_cost = cost;
            s->best = *r;
        } else if (cost < s->least_cost && round + 1 < PG_MAX_ROUNDS) {
            try_rounds(s, round + 1, rest / radix);
        }
    }
    r->radices[round] = 0;
}

static pg_rounds choose_rounds(search s) {
    for (int steps = 2; steps <= PG_MAX_RADIX; steps++)
        if (s.draft.points % steps == 0 && s.draft.points / steps <= PG_MAX_BLOCK_THREADS) {
            s.draft.steps = (uint8_t)steps;
            try_rounds(&s, 0, s.draft.points);
        }
    return s.best;
}

void pg_plan_transform(pg_context *context, pg_transform_plan *plan, const int64_t *shape, int rank,
                       int axis, pg_dtype dtype, bool is_real) {
    pg_rounds *r = &plan->rounds;
    int fastest = plan->order[rank - 1], next = plan->order[rank > 1 ? rank - 2 : 0];
    int64_t plane_bytes = shape[axis] * shape[axis] * pg_dtypes[dtype].size;
    bool in_planes = !is_real && next != fastest && (axis == fastest || axis == next) &&
                     shape[fastest] == shape[next] && plane_bytes <= MAX_PLANE_BYTES &&
                     plane_bytes * 3 / 2 <= pg_shared_bytes_for_lines(context);
    plan->axis = in_planes ? fastest : axis;
    plan->whole_axes = in_planes ? 1u << fastest | 1u << next : 1u << axis;
    *r = (pg_rounds){.points = (uint16_t)points_of(shape[axis], is_real),
                     .dtype = (uint8_t)dtype,
                     .is_real = is_real,
                     .is_paired = is_real && shape[axis] % 2 == 0};
    bool is_fastest = plan->axis == fastest;
    /* A small kernel lasts as long as one thread does. */
    bool is_small = pg_shape_size(shape, rank) <= MIN_STEPS * PG_BUSY_THREADS;
    uint32_t question = (uint32_t)shape[axis] << 5 | in_planes << 4 |
                        (dtype == PG_COMPLEX128) << 3 | is_real << 2 | is_fastest << 1 | is_small;
    pg_known_rounds *known = &context->engine->known_rounds[question % PG_KNOWN_ROUNDS];
    if (known->question != question) {
        search s = {is_fastest, is_small, in_planes, *r, *r, INFINITY};
        *known = (pg_known_rounds){question, choose_rounds(s)};
    }
    *r = known->answer;
}
