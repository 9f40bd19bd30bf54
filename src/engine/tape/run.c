/* Running a tape: as one kernel if the compile budget allows, and otherwise step by step. */
#include <limits.h>

#include "device/clock.h"
#include "engine/tape/promise.h"
#include "runtime/trace.h"

/* The share of wall time that compiling may take once the budget is spent. */
static const double COMPILE_SHARE = 0.25;

/* How often a tape must have come before to be worth a compile. Compiling runs up a debt, which
 * passing time pays off. With a budget of 10 s, a debt of 9 s asks for none, and 25 s for two. */
static unsigned min_repeats(struct pg_engine *engine) {
    if (engine->compile_debt < pg_settings.compile_budget)
        return 0;
    double now = pg_seconds();
    engine->compile_debt -= COMPILE_SHARE * (now - engine->debt_time);
    engine->compile_debt = engine->compile_debt > 0 ? engine->compile_debt : 0;
    engine->debt_time = now;
    double owed = engine->compile_debt / pg_settings.compile_budget;
    return owed < UINT_MAX ? (unsigned)owed : UINT_MAX;
}

/* Whether a value of the tape's shape would dwarf the arrays that it reads and writes. */
static bool is_too_large_for_steps(const pg_tape *tape) {
    enum { HARMLESS_ELEMENTS = 1 << 20, RATIO = 4 };
    size_t elements = (size_t)pg_shape_size(tape->shape, tape->rank);
    for (int i = 0; i < tape->read_count + tape->write_count; i++) {
        const pg_view *view =
            i < tape->read_count ? &tape->reads[i].view : &tape->writes[i - tape->read_count].view;
        if (view->storage && view->storage->size / (size_t)view->itemsize >= elements / RATIO)
            return false;
    }
    return elements > HARMLESS_ELEMENTS;
}

int pg_tape_run_in_memory(pg_context *context, const pg_tape *tape, const char *reason) {
    struct pg_engine *engine = context->engine;
    double spent_before = context->compile_seconds;
    if (context->trace)
        context->trace->upcoming.reason = reason;
    int status = pg_tape_launch(context, tape, min_repeats(engine));
    if (status == 0 && is_too_large_for_steps(tape))
        status = pg_tape_launch(context, tape, 0);
    else if (status == 0 && pg_tape_launch_stepwise(context, tape) < 0)
        status = pg_last_error_kind() == PG_MEMORY_ERROR ? pg_tape_launch(context, tape, 0) : -1;
    if (context->compile_seconds > spent_before) {
        if (engine->compile_debt == 0)
            engine->debt_time = pg_seconds();
        engine->compile_debt += context->compile_seconds - spent_before;
    }
    return status < 0 ? -1 : 0;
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
