/* The life of tapes: opening, appending, cutting, flushing, and the gate. */
#include "engine/tape/tape.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "device/clock.h"
#include "runtime/trace.h"

pg_engine_settings pg_settings = {.fusion = true, .compile_budget = 10};

/* The share of wall time that compiling may take once the budget is spent. */
static const double COMPILE_SHARE = 0.25;

int pg_engine_start(pg_context *context) {
    struct pg_engine *engine = context->engine = calloc(1, sizeof *engine);
    if (!engine)
        return pg_fail_host_memory();
    engine->readback =
        pg_storage_wrap(context, (pg_address)context->mapped->readback, PG_READBACK_BYTES);
    return engine->readback ? 0 : -1;
}

static void reset(pg_context *context, pg_tape *tape) {
    uint8_t bit = pg_tape_bit(context, tape);
    for (int i = 0; i < tape->write_count; i++)
        tape->writes[i].view.storage->writers &= (uint8_t)~bit;
    for (int i = 0; i < tape->read_count; i++) {
        pg_storage *storage = tape->reads[i].view.storage;
        /* An earlier read of this storage may have collected it. Its struct is then on the spare
         * list, where it is still safe to read, and its bit is clear. */
        if (storage && storage->readers & bit) {
            storage->readers &= (uint8_t)~bit;
            pg_storage_collect(storage);
        }
    }
    tape->node_count = tape->read_count = tape->write_count = tape->scalar_words = tape->cost = 0;
    tape->plan.axes = 0;
    tape->reductions = tape->stages = tape->roll_count = 0;
    tape->partial_bytes = tape->tickets = 0;
    context->engine->tapes_on_known_memory &= (uint8_t)~bit;
}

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

static int launch(pg_context *context, const pg_tape *tape) {
    struct pg_engine *engine = context->engine;
    double spent_before = context->compile_seconds;
    int status = pg_tape_launch(context, tape, min_repeats(engine));
    if (status == 0 && pg_tape_launch_stepwise(context, tape) < 0)
        status = pg_last_error_kind() == PG_MEMORY_ERROR ? pg_tape_launch(context, tape, 0) : -1;
    if (context->compile_seconds > spent_before) {
        if (engine->compile_debt == 0)
            engine->debt_time = pg_seconds();
        engine->compile_debt += context->compile_seconds - spent_before;
    }
    return status < 0 ? -1 : 0;
}

int pg_tape_flush(pg_context *context, pg_tape *tape, const char *reason) {
    if (context->trace && tape->write_count)
        context->trace->upcoming.reason = reason;
    if (tape->write_count && launch(context, tape) < 0)
        return -1;
    reset(context, tape);
    return 0;
}

static int flush_tapes(pg_context *context, unsigned bits, const char *reason) {
    for (; bits; bits &= bits - 1) {
        pg_tape *tape = &context->engine->tapes[__builtin_ctz(bits)];
        if (tape->node_count && pg_tape_flush(context, tape, reason) < 0)
            return -1;
    }
    return 0;
}

int pg_flush(pg_context *context) {
    return flush_tapes(context, (1u << PG_TAPES) - 1, "all work was flushed");
}

/* Drops all that is known about the contents, since they are about to change. */
static void forget_contents(pg_storage *storage) {
    storage->version = 0;
    storage->holds_truths = false;
    if (storage->context->engine->copied_result == storage)
        storage->context->engine->copied_result = NULL;
}

int pg_gate(pg_storage *storage, pg_intent intent, pg_stream *stream) {
    pg_context *context = storage->context;
    if (pg_storage_check_usable(storage) < 0 ||
        flush_tapes(context, storage->writers | (intent == PG_READ ? 0 : storage->readers),
                    "a kernel, library or copy needed the memory") < 0)
        return -1;
    pg_storage_note_use(storage);
    if (intent != PG_READ)
        forget_contents(storage);
    /* The new contents may come from all that this thread has used, so they get its tickets. */
    if (intent == PG_WRITE && context->tickets.issued)
        pg_add_tickets(context, &storage->tickets, pg_suspected_tickets(context));
    if (stream->native && storage->block)
        storage->block->used_on_stream = true;
    return 0;
}

void pg_note_known_to_kernels(pg_storage *storage) {
    storage->known_to_kernels = true;
    storage->context->engine->tapes_on_known_memory |= storage->readers | storage->writers;
}

int pg_gate_kept_pointers(pg_context *context, pg_stream *stream) {
    struct pg_engine *engine = context->engine;
    if (flush_tapes(context, engine->tapes_on_known_memory,
                    "a kernel of yours could have kept a pointer to the memory") < 0)
        return -1;
    engine->version_before_kernel = engine->latest_version;
    engine->has_kernels_on_streams |= stream->native != NULL;
    if (engine->copied_result && engine->copied_result->known_to_kernels)
        engine->copied_result = NULL;
    return 0;
}

int pg_gate_escape(pg_storage *storage) {
    if (pg_gate(storage, PG_WRITE, &storage->context->default_stream) < 0)
        return -1;
    storage->escaped++;
    if (storage->block)
        storage->block->used_on_stream = true;
    return 0;
}

pg_tape *pg_tape_for_shape(pg_context *context, int rank, const int64_t *shape) {
    pg_tape *tapes = context->engine->tapes, *spare = NULL;
    for (pg_tape *tape = tapes; tape < tapes + PG_TAPES; tape++) {
        if (tape->node_count && tape->rank == rank && pg_same_extents(tape->shape, shape, rank))
            return tape;
        if (!spare ||
            (spare->node_count && (!tape->node_count || tape->last_used < spare->last_used)))
            spare = tape;
    }
    if (spare->node_count && pg_tape_flush(context, spare, "too many shapes were pending") < 0)
        return NULL;
    spare->rank = rank;
    memcpy(spare->shape, shape, (size_t)rank * sizeof *shape);
    spare->best_cut = UINT64_MAX;
    return spare;
}

static void copy_operand(pg_operand *to, const pg_operand *from) {
    to->role = from->role;
    to->node = from->node;
    to->offset_node = from->offset_node;
    to->times_borrowed = from->times_borrowed;
    pg_view_copy(&to->view, &from->view);
}

void pg_tapes_drop_writes(pg_storage *storage) {
    for (unsigned bits = storage->writers; bits; bits &= bits - 1) {
        pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(bits)];
        int kept = 0;
        for (int i = 0; i < tape->write_count; i++)
            if (tape->writes[i].view.storage != storage && kept++ != i)
                copy_operand(&tape->writes[kept - 1], &tape->writes[i]);
        tape->write_count = kept;
        if (!kept)
            reset(storage->context, tape);
    }
    storage->writers = 0;
}

static inline bool reaches(int used, int eighths, int limit) { return 8 * used >= eighths * limit; }

/* Whether the tape has used so many eighths of any of its limits. Each limit leaves room for one
 * more operation, with all that it may borrow. */
static inline bool is_filled_to(const pg_tape *tape, int eighths) {
    enum {
        /* These keep a compile near a quarter of a second. Each stage may repeat all the work. */
        MAX_COST = 1280,
        MAX_STAGED_COST = 640,
        /* The most that one operation adds: what it borrows, a leaf and a cast for each input, and
         * a few nodes of its own. */
        LEAVES = PG_MAX_BORROWED_LEAVES + PG_MAX_ARITY - 1,
        NODES = PG_MAX_BORROWED_NODES + 2 * PG_MAX_ARITY + 4,
    };
    /* Upper bounds for PG_FUSED_ARGUMENTS, with every field 8 bytes wide. An operand has a pointer
     * and a stride set, a roll has a second set, and each axis has a divisor of three counts. */
    int operand_bytes = 8 * (tape->rank + 3), fixed_bytes = 24 * tape->rank + 160;
    int added_leaves = tape->rank <= PG_MAX_BORROWING_RANK ? LEAVES : PG_MAX_ARITY;
    int room = PG_MAX_ARGUMENT_BYTES - fixed_bytes - (added_leaves + 3) * operand_bytes;
    int operands = tape->read_count + tape->roll_count + tape->write_count;
    return (tape->stages ? reaches(tape->cost * tape->stages, eighths, MAX_STAGED_COST)
                         : reaches(tape->cost, eighths, MAX_COST)) ||
           reaches(tape->node_count, eighths, PG_MAX_NODES - NODES) ||
           reaches(tape->read_count, eighths, PG_MAX_READS - LEAVES - 1) ||
           reaches(tape->write_count, eighths, PG_MAX_WRITES) ||
           reaches(tape->scalar_words, eighths, PG_MAX_SCALAR_WORDS - 2 * LEAVES) ||
           reaches(operand_bytes * operands + 8 * tape->scalar_words, eighths, room);
}

/* To cut a tape is to run it because it is long. A loop that was cut wherever the tape happens to
 * fill would compile a kernel for each point of its body. So the first half of a tape learns the
 * best point, where the fewest values need storing, with the latest operations breaking ties; the
 * second half is cut when that point comes round. In a loop of `x = x * x + c`, every tape then
 * ends at the same one of those two operations. The first eighth is ignored, as it may be what
 * came before the loop. */
bool pg_tape_should_cut(pg_tape *tape) {
    enum { AN_EIGHTH = 1, HALF = 4, FULL = 8 };
    uint64_t cut = (uint64_t)tape->write_count << 32 | tape->recent_codes; /* lower is better */
    if (!tape->node_count)
        return false;
    if (cut > tape->best_cut)
        return is_filled_to(tape, FULL);
    if (is_filled_to(tape, HALF))
        return true;
    if (cut < tape->best_cut && is_filled_to(tape, AN_EIGHTH))
        tape->best_cut = cut;
    return false;
}

int pg_tape_add_node(pg_tape *tape, pg_node node) {
    pg_node *added = &tape->nodes[tape->node_count];
    *added = node; /* before any field is set, as the CPU would stall on copying it after */
    int depth = node.depth;
    for (int i = 0; i < node.arity; i++)
        if (tape->nodes[added->arguments[i]].depth > depth)
            depth = tape->nodes[added->arguments[i]].depth;
    added->depth = (uint16_t)(depth + (node.kind == PG_NODE_REDUCTION));
    if (node.kind == PG_NODE_OPERATION) {
        tape->cost += pg_operation_cost(node.code, tape->nodes[node.arguments[0]].dtype);
        tape->recent_codes = tape->recent_codes << 4 ^ node.code;
    }
    return tape->node_count++;
}

int pg_tape_add_reporting(pg_tape *tape, pg_node node, uint64_t record) {
    node.slot = (uint16_t)tape->scalar_words;
    tape->scalars[tape->scalar_words++] = record;
    return pg_tape_add_node(tape, node);
}

int pg_tape_add_cast(pg_tape *tape, int node, pg_dtype dtype) {
    if (tape->nodes[node].dtype == dtype)
        return node;
    return pg_tape_add_node(tape, (pg_node){.kind = PG_NODE_OPERATION,
                                            .code = PG_OP_COPY,
                                            .dtype = (uint8_t)dtype,
                                            .arity = 1,
                                            .arguments = {(uint16_t)node}});
}

int pg_tape_add_scalar(pg_tape *tape, pg_dtype dtype, const void *value) {
    pg_node node = {
        .kind = PG_NODE_SCALAR, .dtype = (uint8_t)dtype, .slot = (uint16_t)tape->scalar_words};
    for (int word = 0; 8 * word < pg_dtypes[dtype].size; word++)
        tape->scalars[tape->scalar_words++] = ((const uint64_t *)value)[word];
    return pg_tape_add_node(tape, node);
}

static bool is_same_operand(const pg_operand *operand, pg_role role, const pg_view *view) {
    const pg_view *own = &operand->view;
    return own->storage == view->storage && own->offset == view->offset && operand->role == role &&
           !pg_is_indirect(role) && role != PG_ROLE_ROLL && own->dtype == view->dtype &&
           pg_same_extents(own->strides, view->strides, view->rank);
}

int pg_tape_add_read(pg_context *context, pg_tape *tape, pg_role role, const pg_view *view,
                     int offset_node) {
    uint8_t bit = pg_tape_bit(context, tape);
    /* Index operands are not shared: their offsets are values, which must not shape the key. */
    if (view->storage && view->storage->readers & bit)
        for (int i = 0; i < tape->read_count; i++)
            if (is_same_operand(&tape->reads[i], role, view))
                return tape->reads[i].node;
    if (view->storage)
        view->storage->readers |= bit;
    if (view->storage && view->storage->known_to_kernels)
        context->engine->tapes_on_known_memory |= bit;
    pg_node node = {.kind = role == PG_ROLE_GATHER  ? PG_NODE_GATHER
                            : role == PG_ROLE_INDEX ? PG_NODE_INDEX
                                                    : PG_NODE_LOAD,
                    .dtype = (uint8_t)view->dtype,
                    .slot = (uint16_t)tape->read_count};
    if (role == PG_ROLE_GATHER)
        node.arguments[node.arity++] = (uint16_t)offset_node;
    pg_operand *read = &tape->reads[tape->read_count++];
    read->role = role;
    pg_view_copy(&read->view, view);
    return read->node = pg_tape_add_node(tape, node);
}

/* The pending write to exactly this view, or else the first unused one. */
static pg_operand *find_write(pg_context *context, pg_tape *tape, pg_role role,
                              const pg_view *view) {
    int slot = view->storage->writers & pg_tape_bit(context, tape) ? 0 : tape->write_count;
    while (slot < tape->write_count && !is_same_operand(&tape->writes[slot], role, view))
        slot++;
    return &tape->writes[slot];
}

int pg_tape_add_write(pg_context *context, pg_tape *tape, pg_role role, const pg_view *view,
                      int node, int offset_node) {
    pg_operand *write = find_write(context, tape, role, view);
    if (write == tape->writes + tape->write_count) {
        tape->write_count++;
        write->role = role;
        write->node = -1;
        pg_view_copy(&write->view, view);
    }
    int replaced = write->node;
    write->node = node;
    write->offset_node = offset_node;
    write->times_borrowed = 0;
    view->storage->writers |= pg_tape_bit(context, tape);
    if (view->storage->known_to_kernels)
        context->engine->tapes_on_known_memory |= view->storage->writers;
    forget_contents(view->storage);
    return replaced;
}

void pg_tape_undo_write(pg_context *context, pg_tape *tape, pg_role role, const pg_view *view,
                        int replaced) {
    if (replaced >= 0) {
        find_write(context, tape, role, view)->node = replaced;
        return;
    }
    uint8_t bit = pg_tape_bit(context, tape);
    view->storage->writers &= (uint8_t)~bit;
    if (--tape->write_count == 0)
        reset(context, tape);
    for (int i = 0; i < tape->write_count; i++)
        tape->writes[i].view.storage->writers |= bit;
}

int pg_tape_mark_needed(const pg_tape *tape, bool *needed) {
    memset(needed, 0, (size_t)tape->node_count);
    for (int i = 0; i < tape->write_count; i++) {
        needed[tape->writes[i].node] = true;
        if (tape->writes[i].role == PG_ROLE_SCATTER)
            needed[tape->writes[i].offset_node] = true;
    }
    int count = 0;
    for (int i = tape->node_count - 1; i >= 0; i--)
        if (needed[i]) {
            count++;
            for (int k = 0; k < tape->nodes[i].arity; k++)
                needed[tape->nodes[i].arguments[k]] = true;
        }
    return count;
}
