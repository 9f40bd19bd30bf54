/* Running a tape: on its own kernel if that is ready, and otherwise on the general one, with the
 * same bits. Only where neither is ready does the launch wait in the backlog for a compile. */
#include "engine/tape/promise.h"
#include "engine/tape/script.h"
#include "engine/tuning.h"
#include "runtime/trace.h"

enum {
    /* The general kernel takes some microseconds longer over a small tape, which only a loop
     * notices. A compile takes a core for a tenth of a second. */
    MISSES_BEFORE_COMPILING = 8,
    /* In microseconds on a large GPU. On a small one it would outlast a compile. */
    MAX_GENERAL_DURATION = 20000,
};

static void note_how(pg_context *context, const char *how) {
    if (context->trace)
        context->trace->upcoming.how = how;
}

static bool is_large(const pg_program *program) {
    return program->elements[0] * program->elements[1] > PG_SMALL_KERNEL_ELEMENTS;
}

/* The general kernel if it is the one to run the program, and otherwise NULL. */
static pg_kernel *choose_general(pg_context *context, const pg_program *program, pg_kernel *own,
                                 uint16_t *opcodes) {
    if (pg_duration_of(pg_general_work(program)) > MAX_GENERAL_DURATION)
        return NULL;
    pg_kernel *general = pg_ready_general_kernel(context, &program->key, opcodes);
    if (pg_settings.kernels == PG_EITHER_KERNEL) {
        /* A look on disk costs more than a small tape does, and many never come twice. */
        if (!general || is_large(program) || own->misses)
            pg_kernel_seek_on_disk(context, own);
        if (pg_kernel_is_ready(context, own) || own->holders) /* the backlog awaits it anyway */
            return NULL;
    }
    own->holders++;
    general = general ? general : pg_general_kernel_for(context, &program->key, opcodes);
    own->holders--;
    return general;
}

/* These two return 1 if they have run the program, 0 if its own kernel is to, or -1. */

static int run_apart(pg_context *context, const pg_program *program, const pg_tape *tape,
                     pg_kernel *own, const char *reason) {
    if (pg_settings.kernels == PG_EITHER_KERNEL) {
        pg_kernel_seek_on_disk(context, own);
        if (pg_kernel_is_ready(context, own) || own->holders)
            return 0;
    }
    own->holders++;
    int status = pg_run_apart(context, program, tape, reason);
    own->holders--;
    return status;
}

static int run_in_general(pg_context *context, pg_program *program, pg_kernel *own) {
    uint16_t opcodes[PG_MAX_NODES];
    pg_kernel *general = choose_general(context, program, own, opcodes);
    note_how(context, "general kernel");
    int status = general ? pg_launch_script(context, program, general, opcodes) : 0;
    context->stats.general_launches += status > 0;
    return status;
}

static void note_miss(pg_context *context, const pg_program *program, pg_kernel *own) {
    pg_kernel_note_miss(context, own);
    if (!own->job && (is_large(program) || own->misses >= MISSES_BEFORE_COMPILING) &&
        pg_unfinished_jobs(false) < PG_MAX_JOBS)
        pg_kernel_order(context, own, false); /* it can do without */
}

static int run(pg_context *context, const pg_tape *tape, const char *reason, bool may_recur) {
    pg_program program;
    pg_kernel *own =
        pg_bound_backlog(context) < 0 ? NULL : pg_make_program(context, tape, &program);
    if (!own)
        return -1;
    if (context->trace) {
        pg_kernel_describe(context, own);
        context->trace->upcoming.reason = reason;
        context->trace->upcoming.bytes = pg_least_traffic(&program, tape);
    }
    if (own->function ? pg_settings.kernels == PG_GENERAL_KERNEL
                      : pg_settings.kernels != PG_OWN_KERNELS) {
        int status = program.key.transforms ? run_apart(context, &program, tape, own, reason)
                                            : run_in_general(context, &program, own);
        if (status > 0 && may_recur && pg_settings.kernels == PG_EITHER_KERNEL)
            note_miss(context, &program, own);
        if (status)
            return status < 0 ? -1 : 0;
    }
    if (!own->function && pg_kernel_order(context, own, true) < 0)
        return -1;
    note_how(context,
             pg_kernel_is_ready(context, own) ? "own kernel" : "own kernel, once compiled");
    return pg_launch_program(context, &program, own);
}

int pg_tape_run_in_memory(pg_context *context, const pg_tape *tape, const char *reason) {
    return run(context, tape, reason, true);
}

int pg_tape_run_in_passing(pg_context *context, const pg_tape *tape, const char *reason) {
    return run(context, tape, reason, false);
}

int pg_tape_run(pg_context *context, const pg_tape *tape, const char *reason) {
    if (!tape->write_count)
        return 0;
    if (!context->engine->recipes)
        return pg_tape_run_in_memory(context, tape, reason);
    for (int i = 0; i < tape->write_count; i++)
        if (pg_recipes_release(tape->writes[i].view.storage) < 0)
            return -1;
    return pg_tape_run_in_pieces(context, tape, reason);
}

int pg_order_wanted_kernels(pg_context *context) {
    if (pg_settings.kernels == PG_GENERAL_KERNEL)
        pg_extend_repertoire(context);
    return pg_order_missed_kernels(context);
}
