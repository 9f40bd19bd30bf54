/* Launches the phases of kernels/pg/binary/morph.cuh. */
#include "engine/binary/binary.h"
#include "engine/tape/program.h"

static void write_morph(FILE *out, const void *is_wide) {
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Count;\n#include \"pg/binary/morph.cuh\"\n",
            *(const bool *)is_wide ? "u64" : "u32");
}

static pg_morph_length length_of(int64_t value, bool is_wide) {
    pg_divisor divisor = pg_divisor_of(value, is_wide);
    return (pg_morph_length){divisor.counts[0], divisor.counts[1], divisor.counts[2]};
}

/* Whether one block is done with a phase sooner than another launch would start. */
static bool suits_one_block(const pg_morph_call *call) {
    enum { MOST_WORDS = 4 * PG_MAX_BLOCK_THREADS, MOST_RUNS = 4 * MOST_WORDS };

    return call->words <= MOST_WORDS && call->words * call->run_count <= MOST_RUNS;
}

int pg_morph(const pg_view *in, const pg_view *mask, const pg_morphology *work, const pg_view *runs,
             const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_morph", write_morph};
    if (work->axis_count > PG_MORPH_AXES)
        return pg_fail(PG_VALUE_ERROR,
                       "a structure can extend along at most %d axes besides the first, not %d; "
                       "choose fewer with `axes`",
                       PG_MORPH_AXES - 1, work->axis_count - 1);
    enum { WARP_WORDS = PG_WARP_THREADS * PG_MORPH_WORDS };
    int64_t bits = pg_shape_size(work->pitches, work->axis_count);
    pg_morph_call call = {.size = pg_view_size(in),
                          .words = pg_divide_up(bits, 32 * (uint64_t)WARP_WORDS) * WARP_WORDS,
                          /* A run's first word is read with the next two. Whole lines of the cache
                             keep it aligned. */
                          .guard_words = pg_divide_up(work->reach / 32 + 3, 32) * 32,
                          .axis_count = work->axis_count,
                          .run_count = (int)runs->shape[1],
                          .border = work->border ? ~0u : 0};

    int steps = 0;
    for (int stage = 0; stage < PG_MORPH_STAGES; stage++)
        call.stage_ends[stage] = steps += (int)work->steps[stage];
    int64_t guarded_words = call.words + 2 * call.guard_words;
    bool is_wide = 32 * guarded_words > INT32_MAX;
    for (int axis = 0; axis < work->axis_count; axis++) {
        call.extents[axis] = length_of(work->extents[axis], is_wide);
        call.pitches[axis] = length_of(work->pitches[axis], is_wide);
    }

    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, mask);
    call.from = pg_scratch_input(&scratch, in);
    call.mask = mask ? pg_scratch_input(&scratch, mask) : 0;
    call.runs = pg_scratch_input(&scratch, runs);
    call.bitmaps = pg_scratch_bytes(&scratch, 4 * (2 * guarded_words + call.words), false);
    call.to = pg_scratch_output(&scratch, out);
    bool is_alone = suits_one_block(&call);
    for (; call.first_phase <= steps + 1; call.first_phase = call.last_phase + 1) {
        call.last_phase = is_alone ? steps + 1 : call.first_phase;
        int64_t threads = !call.first_phase           ? guarded_words
                          : call.first_phase <= steps ? call.words / PG_MORPH_WORDS
                                                      : pg_divide_up(call.size, PG_WORD_BYTES);
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &is_wide, sizeof is_wide),
                          is_alone ? 1 : pg_divide_up(threads, PG_BLOCK_THREADS),
                          is_alone ? PG_MAX_BLOCK_THREADS : PG_BLOCK_THREADS, PG_VALUES(call));
    }
    return pg_scratch_release(&scratch);
}
