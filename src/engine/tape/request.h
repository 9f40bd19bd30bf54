/* A request: one operation, as requests.c describes it and record.c puts it on a tape.
 * Private to the engine. */
#ifndef PG_REQUEST_H
#define PG_REQUEST_H

#include "engine/tape/expression.h"

typedef struct {
    pg_context *context;
    pg_node node; /* to append, less its arguments. A scatter stores its second input instead. */
    const pg_formula *formula; /* to append in place of the node, or NULL */
    const pg_input *inputs;
    int input_count;
    const pg_view *space; /* gives the shape that the operation runs over */
    const pg_view *out;
    const pg_view *gathered; /* the source of a gather, or NULL */
    pg_role out_role;
    uint32_t reduced_axes;
    int transformed_axis;
    /* For inputs of the kinds PG_INPUT_SHIFTED and PG_INPUT_INSIDE, which have the space's rank. */
    const int64_t *shifts;
    uint8_t boundary;
    bool multiplies;       /* the reduction takes the product of its two inputs */
    bool is_plain;         /* it may not become an overlay */
    bool never_flushes;    /* it gives up instead */
    uint16_t overlay_cost; /* an overlay's: it borrows values of up to this cost */
} pg_request;

static inline bool pg_reads_memory(const pg_input *input) {
    return input->kind == PG_INPUT_ARRAY || input->kind == PG_INPUT_SHIFTED;
}

/* Returns 0 or -1; or PG_GAVE_UP for one that never flushes, if nothing has changed. */
enum { PG_GAVE_UP = 1 };
int pg_submit(const pg_request *);

/* Whether a thread may make a read and then write `out`, whatever other threads do. `in_step` says
 * that both go element by element over one tape. The bounds may be NULL. */
bool pg_read_is_safe(const pg_view *, const pg_bounds *, const pg_view *out, bool in_step);
/* A tape with pending reads that have to come before `writer` writes `out`, or NULL. */
pg_tape *pg_reader_in_the_way(const pg_tape *writer, const pg_view *out, bool is_elementwise);

/* formula.c */

/* The most that a formula takes, with its inputs. */
pg_room pg_room_for_formula(const pg_formula *);
/* Takes the nodes of the inputs, and returns that of the result. */
int pg_tape_add_formula(pg_tape *, const pg_formula *, const int *inputs);

/* shortcut.c: does what pg_record does and returns true, or changes nothing. */
bool pg_take_shortcut(pg_operation, const pg_input *, pg_dtype result, const pg_view *out);

/* bounds.c: the read of source[q - shifts] at each position q of a space. `view` has its shape, and
 * axes[i] says which of the view's each of the source's is, or is -1 for one of length one. */
void pg_shift_view(pg_view *view, pg_bounds *, const pg_view *source, const int64_t *shifts,
                   pg_boundary, const int *axes);

/* borrow.c */

/* The operation that borrows. */
typedef struct {
    const pg_tape *tape;
    const pg_storage *output;
    bool replaces_output; /* it writes all of it, to a new block if need be */
    int arrays;           /* that it reads, which share the limits */
    int overlay_cost;
    pg_room room; /* that its inputs take so far */
} pg_borrower;

typedef struct {
    pg_expression expression;
    pg_operand *write;
    const pg_view *wanted;
    int node; /* if the tape has the value already, else -1 */
    int generation;
    bool is_broadcast, is_cheap, is_own_view, reads_output, transforms;
} pg_borrow_plan;

typedef enum { PG_WILL_NOT_BORROW, PG_WILL_BORROW, PG_NO_ROOM_TO_BORROW } pg_borrow_verdict;

/* The lender is an open tape or a recipe. A plan holds until the next flush. */
pg_borrow_verdict pg_plan_borrow(pg_borrow_plan *, pg_borrower *, const pg_tape *lender,
                                 pg_operand *write, const pg_view *wanted, const pg_bounds *);
int pg_borrow(pg_tape *, const pg_borrow_plan *);

/* overlay.c: a write to an array's interior or border, as a write to all of it. */

typedef struct {
    pg_view whole, part; /* both with the axes of `whole` */
    int64_t start[PG_MAX_RANK];
    bool is_border, widens; /* the pending write is to the interior, and must become an overlay */
} pg_overlay;

/* `has_hazard` says that pending reads of the output are in the way of a plain write. */
bool pg_plan_overlay(pg_overlay *, const pg_view *out, bool has_hazard);
int pg_record_overlay(const pg_overlay *, const pg_request *);

/* transforms/views.c: as pg_record_roll, for shifts within the extents, and pg_record_copy. They
 * give up unless the source comes from a pending transform, whose kernel can do their work. */
int pg_record_roll_of_transform(const pg_view *source, const int64_t *shifts, const pg_view *out);
int pg_record_crop_of_transform(const pg_view *from, const pg_view *out);

/* detours.c: requests that become several. */

/* For an operation that overlaps itself, such as a[1:] = a[:-1]. */
int pg_record_through_temporary(const pg_request *);
/* Whether the only escaped memory is in inputs so small, beside the result, that it is better to
 * copy them now than to store the result now. */
bool pg_snapshots_pay(const pg_request *);
int pg_record_on_snapshots(const pg_request *);

#endif
