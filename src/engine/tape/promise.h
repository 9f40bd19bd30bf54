/* Values without memory. Private to the engine.
 *
 * A promise is storage that has no block yet. Its value is a pending write, or a recipe, or not
 * defined, as after empty_like.
 *
 * A recipe is a closed tape with one write: how to compute a value that a flush did not store. It
 * reads what its leaves hold in memory now, so whoever is about to change a leaf first releases the
 * recipes that depend on it. A reader gets the value in one of three ways: it borrows the
 * expression (borrow.c), or has it computed a piece at a time (pieces.c), or has it stored for
 * good.
 *
 * A value is vast if it is much larger than what it is computed from, as x[:, None] - x is. It
 * stays a recipe however often it is read, until computing it again has cost more than storing it
 * would.
 *
 * A recipe's generation is one more than that of any recipe that went into it. Limits on it keep a
 * loop from growing one endless expression, with a new kernel at every step. */
#ifndef PG_PROMISE_H
#define PG_PROMISE_H

#include "engine/tape/expression.h"

struct pg_promise {
    pg_tape *recipe;
    bool was_read; /* by an operation, so it is a step of a calculation and not its result */
    bool is_vast;
    size_t source_bytes; /* the memory that it is computed from, through any other promises */
    /* How often it has been computed for readers, in whole arrays; the instructions that this
     * takes; and through how many views of most of it, other than its own, it has been wanted. */
    double evaluations, cost_per_byte;
    int views;
    int refusals;          /* how often it found no room */
    pg_forecast *forecast; /* on whose word it was left unstored, or NULL */
    /* For messages. */
    const char *origin;
    int rank;
    int64_t shape[PG_MAX_RANK];
};

/* Up to this size a value is stored sooner than computed in pieces. */
static inline size_t pg_piecewise_bytes(void) { return 16 * pg_settings.large_bytes; }

/* promise.c */

/* Storage for a view's elements, with one handle. */
pg_storage *pg_promise_new(pg_context *, const pg_view *);
/* Frees the promise and its recipe. */
void pg_promise_end(pg_storage *);
/* Gives a promise its block, and runs its recipe if it has one. It flushes no tape. */
int pg_promise_keep(pg_storage *);
/* Whether it would take so much of the device that only a need for its memory may store it. */
bool pg_is_too_large_to_keep(const pg_storage *);
/* Whether pg_flush leaves the value unstored. */
bool pg_outlasts_flush(const pg_storage *);
/* Sets `is_vast`, `source_bytes` and `cost_per_byte`, for the value of a write that was surveyed.
 */
void pg_assess_promise(const pg_survey *, const pg_tape *, const pg_operand *write);
/* Whether storage is a promise whose value is vast. It assesses a pending write if need be. */
bool pg_is_vast(const pg_storage *);
/* Whether computing the value for its readers, with so many more views, has come to cost more than
 * storing it. */
bool pg_is_worth_storing(const pg_storage *, int more_views);
/* Notes that a reader computes so many bytes of the value. */
void pg_note_evaluation(pg_storage *, double bytes);
/* Notes that an operation reads the value through another view than the one that was written. */
void pg_note_view(pg_storage *, const pg_view *);
/* Moves a view to a copy of the memory that it reaches, whose one handle the caller owns. The
 * strides stay, so that a reduction adds in the same order. The bounds may be NULL. */
int pg_take_snapshot(pg_view *, const pg_bounds *);
/* The size of that copy. */
size_t pg_snapshot_bytes(const pg_view *, const pg_bounds *);

/* recipes.c */

/* Makes a closed tape with one write a recipe, which keeps the storage that it reads alive. */
void pg_recipe_hold_reads(pg_tape *);
/* Makes that recipe the value of the storage that it writes. */
void pg_recipe_install(pg_tape *);
void pg_recipe_free(pg_context *, pg_tape *);
/* Before storage changes: its dependents get snapshots of it, or are stored if that takes less. */
int pg_recipes_release(pg_storage *);
/* The same for all storage that is known to users' kernels. */
int pg_recipes_release_known(pg_context *);
/* Turns a recipe back into a pending write on an open tape of its shape, if it can. */
bool pg_recipe_reopen(pg_tape *recipe, pg_tape *open);

/* transforms/forecast.c */

/* The record for a promise that a transform of its tape consumes. */
pg_forecast *pg_forecast_for(const pg_tape *, const pg_operand *write);
/* Whether to leave the next such value unstored. */
bool pg_forecast_spares(const pg_forecast *);
/* Notes that its advice was taken. `shelved` is NULL if the value was stored. */
void pg_forecast_note_use(pg_forecast *, struct pg_promise *shelved);
/* For a promise that ends. */
void pg_forecast_forget(struct pg_promise *);
/* Notes that a value which was left unstored had to be computed again. */
void pg_forecast_note_miss(pg_forecast *);

/* pieces.c: as pg_tape_run_in_memory, for a tape that may read recipes. */
int pg_tape_run_in_pieces(pg_context *, const pg_tape *, const char *reason);
bool pg_reads_recipes(const pg_tape *);

/* spare.c: as pg_tape_flush, for a tape that writes promises. */
int pg_tape_flush_sparingly(pg_context *, pg_tape *, const pg_demand *);

#endif
