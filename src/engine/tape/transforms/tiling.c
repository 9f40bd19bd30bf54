/* Which lines a block of a transforming kernel takes, and where they lie in its shared memory.
 * transforms.h has the terms. None of this changes a bit of any result. */
#include "engine/tape/program.h"
#include "engine/tuning.h"

enum {
    /* Of the cache, and all the banks of shared memory together. */
    CACHE_LINE_BYTES = 128,
    /* Small blocks wait less at their barriers, and more of them overlap. */
    MIN_THREADS = 128,
};

/* A round writes runs of `span` cells, span * radix apart. With an even radix, short runs would
 * fall on the same few banks. */
int pg_gap_after_round(const pg_key_lines *lines, int round) {
    const pg_rounds *r = &lines->rounds;
    int span = 1, radix = r->radices[round];
    for (int i = 0; i < round; i++)
        span *= r->radices[i];
    bool is_short = span * lines->abreast * pg_dtypes[r->dtype].size < CACHE_LINE_BYTES;
    return is_short && radix >= 4 && radix % 2 == 0 && round + 1 < pg_round_count(r) ? span : 0;
}

int pg_line_pitch(const pg_key_lines *lines) {
    const pg_rounds *r = &lines->rounds;
    int pitch = r->points + r->is_real, bytes = lines->abreast * pg_dtypes[r->dtype].size;
    for (int i = 0; i < pg_round_count(r); i++)
        if (pg_gap_after_round(lines, i) && r->points + r->points / r->radices[i] > pitch)
            pitch = r->points + r->points / r->radices[i];
    /* A warp that spans two groups then goes on through the banks as if they were one. */
    while (lines->groups > 1 && (pitch - pg_line_threads(r)) * bytes % CACHE_LINE_BYTES)
        pitch++;
    return pitch;
}

/* A warp writes along a few lines and reads down a few columns, and both should spread over the
 * banks. */
int pg_transposing_pitch(const pg_key_lines *lines) {
    const pg_rounds *r = &lines->rounds;
    return pg_line_threads(r) == 4 ? (r->points + 3) / 8 * 8 + 4 : r->points | 1;
}

static unsigned shared_bytes_of(const pg_key_lines *lines) {
    const pg_rounds *r = &lines->rounds;
    int pitch = pg_round_count(r) > 1 || r->is_real ? pg_line_pitch(lines) : 0;
    if (lines->takes_planes && pg_transposing_pitch(lines) > pitch)
        pitch = pg_transposing_pitch(lines);
    return (unsigned)(lines->groups * pitch * lines->abreast * pg_dtypes[r->dtype].size);
}

static bool fits(const pg_context *context, const pg_key *key) {
    return pg_block_threads(&key->lines) <= PG_MAX_BLOCK_THREADS &&
           shared_bytes_of(&key->lines) <= pg_shared_bytes_for_lines(context);
}

/* Doubles a count of lines while the block stays within so many threads, and enough blocks remain
 * to reach each multiprocessor. */
static void grow(const pg_context *context, pg_program *program, uint16_t *count, int64_t most,
                 int threads) {
    pg_key_lines *lines = &program->key.lines;
    while (2 * *count <= most && 2 * pg_block_threads(lines) <= threads &&
           (pg_block_threads(lines) < PG_WARP_THREADS ||
            program->elements[1] / (2 * lines->abreast * lines->groups) >=
                context->device->multiprocessors)) {
        *count *= 2;
        if (!fits(context, &program->key)) {
            *count /= 2;
            return;
        }
    }
}

void pg_choose_tiling(const pg_context *context, pg_program *program, const pg_tape *tape) {
    const pg_transform_plan *plan = &tape->transform;
    pg_key_lines *lines = &program->key.lines;
    int size = pg_dtypes[plan->rounds.dtype].size;
    int64_t adjacent = 1;
    for (int i = tape->rank - 1; plan->order[i] != plan->axis; i--)
        adjacent *= tape->shape[plan->order[i]];
    lines->rounds = plan->rounds;
    for (int i = 0; i < program->key.node_count; i++)
        lines->takes_planes |=
            program->nodes[i].kind == PG_NODE_TRANSFORM && pg_goes_across(program->nodes[i].code);
    lines->groups = lines->takes_planes ? plan->rounds.points : 1;
    /* A colour image has three lines side by side, and nothing between them and the next three. */
    bool takes_all = adjacent * size < 2 * PG_SECTOR_BYTES;
    lines->abreast = (uint16_t)(takes_all ? adjacent : PG_SECTOR_BYTES / size);
    while (lines->abreast > 1 && !fits(context, &program->key))
        lines->abreast /= 2;
    /* Each doubling of the run gains less, and is worth less of a large block. */
    int threads = PG_MAX_BLOCK_THREADS;
    for (int run = 2 * PG_SECTOR_BYTES; !takes_all && run <= 2 * CACHE_LINE_BYTES;
         run *= 2, threads /= 2)
        grow(context, program, &lines->abreast, adjacent < run / size ? adjacent : run / size,
             threads);
    grow(context, program, &lines->groups, PG_MAX_BLOCK_THREADS, MIN_THREADS);
    program->blocks_x = pg_divide_up(program->elements[1], lines->groups * lines->abreast);
    program->grid = (pg_grid){{(unsigned)program->blocks_x, 1, 1},
                              {(unsigned)pg_block_threads(lines), 1, 1},
                              shared_bytes_of(lines)};
}
