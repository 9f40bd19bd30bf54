/* Launches the phases of kernels/pg/binary/morph.cuh. */
#include "engine/binary/binary.h"
#include "engine/tape/program.h"

enum { WARP_WORDS = PG_WARP_THREADS * PG_MORPH_WORDS };

typedef struct {
    bool is_wide, is_fused;
} morph_key;

static void write_morph(FILE *out, const void *bytes) {
    const morph_key *key = bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Count;\nconstexpr bool IS_FUSED = %d;\n"
            "#include \"pg/binary/morph.cuh\"\n",
            key->is_wide ? "u64" : "u32", key->is_fused);
}

static const pg_kernel_family family = {"pygpu_morph", write_morph};

static pg_morph_length length_of(int64_t value, bool is_wide) {
    pg_divisor divisor = pg_divisor_of(value, is_wide);
    return (pg_morph_length){divisor.counts[0], divisor.counts[1], divisor.counts[2]};
}

/* Gives a stretch at least `own` words, and so many that its steps are whole warps' work. */
static void set_stretch(pg_morph_call *call, int64_t own, int64_t halo, int64_t guard) {
    int64_t stepped = pg_divide_up(own + 2 * (halo - guard), WARP_WORDS) * WARP_WORDS;
    call->span = stepped + 2 * guard;
    call->own = call->span - 2 * halo;
    call->halo = halo;
    call->guard = guard;
}

/* Neighbouring blocks repeat the work on their halos. That is free while each has a multiprocessor
 * to itself, and otherwise has to be a small part. Returns the threads of a block, or 0. */
static unsigned plan_fused(pg_morph_call *call, int64_t guard, int steps, const pg_device *device) {
    enum { LEAST_OWN = 32, USUAL_OWN = 1024, HALOS_IN_OWN = 4 };
    int64_t halo = guard * steps, share = call->words / device->multiprocessors;
    set_stretch(call, share + LEAST_OWN, halo, guard);
    if (call->span <= PG_MORPH_SHARED_SPAN)
        return call->span < PG_MAX_BLOCK_THREADS ? PG_MAX_BLOCK_THREADS / 2 : PG_MAX_BLOCK_THREADS;
    set_stretch(call, USUAL_OWN + HALOS_IN_OWN * halo, halo, guard);
    return call->span <= PG_MORPH_SHARED_SPAN ? PG_BLOCK_THREADS : 0;
}

static void launch_each_phase(pg_scratch *scratch, pg_morph_call call, int steps, morph_key key) {
    call.bitmaps = pg_scratch_bytes(scratch, call.span * 4 * PG_MORPH_BITMAPS, false);
    for (; call.phase <= steps + 1; call.phase++) {
        int64_t threads = !call.phase           ? call.span
                          : call.phase <= steps ? call.own / PG_MORPH_WORDS
                                                : pg_divide_up(call.size, PG_WORD_BYTES);
        pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, &key, sizeof key),
                          pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                          PG_VALUES(call));
    }
}

int pg_morph(const pg_view *in, const pg_view *mask, const pg_morphology *work, const pg_view *runs,
             const pg_view *out) {
    if (work->axis_count > PG_MORPH_AXES)
        return pg_fail(PG_VALUE_ERROR,
                       "a structure can extend along at most %d axes besides the first, not %d; "
                       "choose fewer with `axes`",
                       PG_MORPH_AXES - 1, work->axis_count - 1);
    pg_morph_call call = {.size = pg_view_size(in),
                          .words = pg_divide_up(pg_shape_size(work->pitches, work->axis_count), 32),
                          .axis_count = work->axis_count,
                          .run_count = (int)runs->shape[1],
                          .border = work->border ? ~0u : 0};
    int steps = 0;
    for (int stage = 0; stage < PG_MORPH_STAGES; stage++)
        call.stage_ends[stage] = steps += (int)work->steps[stage];
    int64_t guard = work->reach / 32 + 3; /* a run's first word is read with the next two */
    unsigned threads = plan_fused(&call, guard, steps, in->storage->context->device);
    if (!threads) {
        guard = pg_divide_up(guard, 32) * 32; /* which keeps a warp's words in one cache line */
        set_stretch(&call, call.words, guard, guard);
    }
    morph_key key = {32 * (call.words + call.span) > INT32_MAX, threads != 0};
    for (int axis = 0; axis < work->axis_count; axis++) {
        call.extents[axis] = length_of(work->extents[axis], key.is_wide);
        call.pitches[axis] = length_of(work->pitches[axis], key.is_wide);
    }

    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, in, mask);
    call.from = pg_scratch_input(&scratch, in);
    /* One block could overwrite the mask of another's halo. */
    if (mask)
        call.mask = pg_may_share_memory(mask->storage, out->storage)
                        ? pg_scratch_copy(&scratch, mask)
                        : pg_scratch_input(&scratch, mask);
    call.runs = pg_scratch_input(&scratch, runs);
    call.to = pg_scratch_output(&scratch, out);
    if (key.is_fused)
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                          pg_divide_up(call.words, call.own), (int)threads, PG_VALUES(call));
    else
        launch_each_phase(&scratch, call, steps, key);
    return pg_scratch_release(&scratch);
}
