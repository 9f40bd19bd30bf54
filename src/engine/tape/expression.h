/* Expressing a pending value again, on another tape or at other positions. Private to the engine.
 *
 * Borrowing, recipes and overlays all copy the nodes that one value depends on, and move a view
 * onto each leaf: after t = x * y, t[1:] is x[1:] * y[1:], and roll(t, 1) is roll(x, 1) * roll(y,
 * 1). First survey the value, to learn whether the copy is possible and what it takes. Then express
 * it, which cannot fail. */
#ifndef PG_EXPRESSION_H
#define PG_EXPRESSION_H

#include "engine/tape/tape.h"

/* Which of a tape's positions the elements of a view stand for. */
typedef struct {
    int64_t start[PG_MAX_RANK]; /* that of the view's first element */
    /* For each axis of the view, which of the tape's it runs along, or -1, and in what steps. */
    int axes[PG_MAX_RANK];
    int64_t steps[PG_MAX_RANK];
} pg_location;

/* How the values of one tape are to be copied. */
typedef struct {
    const pg_tape *from;
    /* Of the wanted view, with one more axis for each of its bounds, which may be NULL. */
    pg_location at;
    const pg_bounds *bounds;
    const int64_t *shape; /* of the wanted view, or NULL if each read keeps its own */
    int summed_axis; /* of the sums that are written out term by term, or -1 to keep reductions */
    /* NULL, or for each node a read that takes its place, or NULL. */
    const pg_operand *const *stand_ins;
} pg_expression;

typedef struct {
    uint64_t words[PG_MAX_NODES / 64];
} pg_node_set;

static inline bool pg_has_node(const pg_node_set *set, unsigned node) {
    return set->words[node / 64] >> node % 64 & 1;
}

typedef struct {
    pg_room room;
    int leaves, cost; /* the cost counts one term of each sum */
    int transforms, cost_of_transforms;
    bool reduces, gathers, reports, writes_out_sums;
    pg_node_set nodes; /* that are computed, and those that a read stands in for */
    int read_count;
    const pg_operand *reads[PG_MAX_READS];
} pg_survey;

/* For a copy at the same positions, on a tape of the same shape. */
void pg_expression_in_place(pg_expression *, const pg_tape *from);
/* The axis of a tape's reductions if it is the only one, and no longer than this; else -1. */
int pg_short_reduced_axis(const pg_tape *, int64_t longest);
/* It needs only `from`, `summed_axis` and `stand_ins`. False past so many nodes or reads, or if a
 * sum is to be written out and cannot be. */
bool pg_survey_up_to(pg_survey *, const pg_expression *, int node, int max_nodes, int max_reads);
static inline bool pg_survey_value(pg_survey *found, const pg_expression *e, int node) {
    return pg_survey_up_to(found, e, node, PG_MAX_NODES, PG_MAX_READS);
}
/* Finds a view of a written one among the positions that wrote it. False unless it stays within
 * them, and each of its axes runs along one of theirs. With a survey, axes that every read goes
 * through as if they were one count as one, so that a reshaped view can be found. */
bool pg_locate(pg_location *, const pg_view *written, const pg_view *wanted, const pg_survey *);
/* Once `at` and `bounds` are set: false if some read cannot be moved. Completes the room. */
bool pg_survey_bounds(pg_survey *, const pg_expression *, const pg_tape *to);
/* Returns the copy's node. */
int pg_express(pg_tape *to, const pg_expression *, int node);

/* The latest generation among the recipes that went into the value, or 0. */
int pg_generation_of(const pg_survey *, const pg_tape *);

/* Adds to a tape's copies, if they have room. */
void pg_note_copy(pg_tape *, int node, const pg_view *, const pg_bounds *, int generation);
/* Whether the array still has the value that was copied. */
bool pg_copy_is_current(const pg_copy *);

#endif
