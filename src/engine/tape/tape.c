/* The life of tapes: opening, appending, cutting and emptying. */
#include "engine/tape/tape.h"

#include <stdlib.h>
#include <string.h>

/* Up to a mebibyte, a block is carved from a slab at less cost than a promise would have. */
pg_engine_settings pg_settings = {
    .fusion = true, .large_bytes = 1 << 20, .shared_bytes = INT32_MAX};

enum { MAX_SPARE_TAPES = 16 };

int pg_engine_start(pg_context *context) {
    struct pg_engine *engine = context->engine = calloc(1, sizeof *engine);
    if (!engine)
        return pg_fail_host_memory();
    for (int i = 0; i < PG_TAPES; i++)
        engine->tapes[i].bit = (uint8_t)(1 << i);
    engine->readback =
        pg_storage_wrap(context, (pg_address)context->mapped->readback, PG_READBACK_BYTES);
    return engine->readback ? 0 : -1;
}

static inline void set_shape(pg_tape *tape, int rank, const int64_t *shape) {
    tape->rank = rank;
    memcpy(tape->shape, shape, (size_t)rank * sizeof *shape);
    tape->best_cut = UINT64_MAX;
}

pg_tape *pg_tape_at_hand(pg_context *context, int rank, const int64_t *shape) {
    pg_tape *tapes = context->engine->tapes, *empty = NULL;
    for (pg_tape *tape = tapes; tape < tapes + PG_TAPES; tape++)
        if (!tape->node_count)
            empty = empty ? empty : tape;
        else if (tape->rank == rank && pg_same_extents(tape->shape, shape, rank))
            return tape;
    if (empty)
        set_shape(empty, rank, shape);
    return empty;
}

pg_tape *pg_tape_for_shape(pg_context *context, int rank, const int64_t *shape) {
    pg_tape *tapes = context->engine->tapes, *oldest = pg_tape_at_hand(context, rank, shape);
    if (oldest)
        return oldest;
    for (pg_tape *tape = oldest = tapes; tape < tapes + PG_TAPES; tape++)
        oldest = tape->last_used < oldest->last_used ? tape : oldest;
    pg_demand demand = {PG_FOR_ROOM, NULL, "too many shapes were pending"};
    if (pg_tape_flush(context, oldest, &demand) < 0)
        return NULL;
    set_shape(oldest, rank, shape);
    return oldest;
}

/* A tape is some hundred kilobytes, of which little is touched. So it is not cleared. */
pg_tape *pg_tape_new_closed(pg_context *context, const pg_tape *like) {
    struct pg_engine *engine = context->engine;
    pg_tape *tape = engine->spare_tapes;
    if (tape) {
        engine->spare_tapes = tape->next;
        engine->spare_tape_count--;
    } else if (!(tape = malloc(sizeof *tape))) {
        return pg_fail_host_memory(), NULL;
    }
    memset(tape, 0, offsetof(pg_tape, nodes));
    set_shape(tape, like->rank, like->shape);
    return tape;
}

void pg_tape_free_closed(pg_context *context, pg_tape *tape) {
    struct pg_engine *engine = context->engine;
    if (!tape || engine->spare_tape_count == MAX_SPARE_TAPES) {
        free(tape);
        return;
    }
    tape->next = engine->spare_tapes;
    engine->spare_tapes = tape;
    engine->spare_tape_count++;
}

/* An earlier call may have collected the storage. Its struct is then on the spare list, where it is
 * still safe to read, and its bit is clear. */
static inline void stop_reading(const pg_tape *tape, pg_storage *storage) {
    if (storage && storage->readers & tape->bit) {
        storage->readers &= (uint8_t)~tape->bit;
        pg_storage_collect(storage);
    }
}

void pg_tape_reset(pg_context *context, pg_tape *tape) {
    for (int i = 0; i < tape->write_count; i++) {
        tape->writes[i].view.storage->writers &= (uint8_t)~tape->bit;
        tape->writes[i].view.storage->pending_writes--;
    }
    for (int i = 0; i < tape->read_count; i++)
        stop_reading(tape, tape->reads[i].view.storage);
    tape->node_count = tape->read_count = tape->write_count = tape->copy_count = 0;
    tape->scalar_words = tape->cost = tape->bound_bytes = 0;
    tape->plan.axes = 0;
    tape->reductions = tape->stages = tape->transforms = tape->cost_of_transforms = 0;
    tape->partial_bytes = tape->tickets = 0;
    tape->best_cut = UINT64_MAX;
    context->engine->tapes_on_known_memory &= (uint8_t)~tape->bit;
}

void pg_operand_copy(pg_operand *to, const pg_operand *from) {
    to->role = from->role;
    to->node = from->node;
    to->offset_node = from->offset_node;
    to->times_borrowed = from->times_borrowed;
    to->span = from->span;
    pg_view_copy(&to->view, &from->view);
    pg_bounds_copy(&to->bounds, &from->bounds, to->view.rank);
}

static void count_bounds(pg_tape *tape, const pg_operand *read) {
    const pg_operand *earlier = read;
    while (earlier > tape->reads && !(--earlier)->bounds.count)
        ;
    tape->bound_bytes +=
        pg_bound_bytes(&read->bounds, earlier < read ? &earlier->bounds : NULL, tape->rank);
}

/* Moves a needed node to the end of what has been kept, with its read or its scalar words. */
static void keep_node(pg_tape *tape, pg_node node, const int *renumbered) {
    for (int i = 0; i < node.arity; i++)
        node.arguments[i] = (uint16_t)renumbered[node.arguments[i]];
    node.depth = 0;
    if (node.kind == PG_NODE_SCALAR) {
        pg_tape_add_scalar(tape, node.dtype, &tape->scalars[node.slot]);
    } else if (pg_node_reports(&node)) {
        pg_tape_add_reporting(tape, node, tape->scalars[node.slot]);
    } else if (!pg_node_reads(&node)) {
        pg_tape_add_node(tape, node);
    } else {
        pg_operand *read = &tape->reads[tape->read_count];
        pg_operand_copy(read, &tape->reads[node.slot]);
        count_bounds(tape, read);
        node.slot = (uint16_t)tape->read_count++;
        read->node = pg_tape_add_node(tape, node);
    }
}

void pg_tape_compact(pg_tape *tape) {
    bool needed[PG_MAX_NODES];
    int renumbered[PG_MAX_NODES], nodes = tape->node_count, reads = tape->read_count, copies = 0;
    if (pg_tape_mark_needed(tape, needed) == nodes)
        return;
    pg_storage *read_before[PG_MAX_READS];
    for (int i = 0; i < reads; i++)
        read_before[i] = tape->reads[i].view.storage;
    tape->node_count = tape->read_count = tape->scalar_words = tape->cost = tape->bound_bytes = 0;
    tape->transforms = tape->cost_of_transforms = 0;
    for (int i = 0; i < nodes; i++) {
        renumbered[i] = tape->node_count;
        if (needed[i])
            keep_node(tape, tape->nodes[i], renumbered);
    }
    for (pg_operand *write = tape->writes; write < tape->writes + tape->write_count; write++) {
        write->node = renumbered[write->node];
        if (write->role == PG_ROLE_SCATTER)
            write->offset_node = renumbered[write->offset_node];
    }
    for (const pg_copy *copy = tape->copies; copy < tape->copies + tape->copy_count; copy++)
        if (needed[copy->read.node]) {
            pg_copy *kept = &tape->copies[copies++];
            pg_operand_copy(&kept->read, &copy->read);
            kept->read.node = renumbered[copy->read.node];
            kept->version = copy->version;
            kept->generation = copy->generation;
        }
    tape->copy_count = copies;
    for (int i = 0; i < reads; i++) {
        int k = 0;
        while (k < tape->read_count && tape->reads[k].view.storage != read_before[i])
            k++;
        if (k == tape->read_count)
            stop_reading(tape, read_before[i]);
    }
}

pg_tape *pg_tape_copy(pg_context *context, const pg_tape *tape) {
    pg_tape *copy = pg_tape_new_closed(context, tape);
    if (!copy)
        return NULL;
    copy->node_count = tape->node_count;
    copy->read_count = tape->read_count;
    copy->write_count = tape->write_count;
    copy->bound_bytes = tape->bound_bytes;
    copy->scalar_words = tape->scalar_words;
    copy->transforms = tape->transforms;
    copy->transform = tape->transform;
    memcpy(copy->nodes, tape->nodes, (size_t)tape->node_count * sizeof *tape->nodes);
    memcpy(copy->scalars, tape->scalars, (size_t)tape->scalar_words * sizeof *tape->scalars);
    for (int i = 0; i < tape->read_count; i++)
        pg_operand_copy(&copy->reads[i], &tape->reads[i]);
    for (int i = 0; i < tape->write_count; i++)
        pg_operand_copy(&copy->writes[i], &tape->writes[i]);
    pg_tape_compact(copy);
    for (int i = 0; i < copy->node_count; i++)
        if (copy->nodes[i].kind == PG_NODE_REDUCTION)
            copy->plan = tape->plan;
    return copy;
}

/* The search goes from the latest write back, as most are for a temporary. */
void pg_tapes_drop_writes(pg_storage *storage) {
    for (unsigned bits = storage->writers; bits; bits &= bits - 1) {
        pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(bits)];
        pg_operand *end = tape->writes + tape->write_count;
        for (pg_operand *write = end; storage->pending_writes && write-- > tape->writes;) {
            if (write->view.storage != storage)
                continue;
            storage->pending_writes--;
            tape->write_count--;
            end--;
            for (pg_operand *later = write; later < end; later++)
                pg_operand_copy(later, later + 1);
        }
        if (!tape->write_count)
            pg_tape_reset(storage->context, tape);
    }
    storage->writers = 0;
}

pg_operand *pg_sole_pending_write(const pg_storage *storage, pg_tape **tape) {
    if (storage->pending_writes != 1)
        return NULL;
    *tape = &storage->context->engine->tapes[__builtin_ctz(storage->writers)];
    pg_operand *write = (*tape)->writes + (*tape)->write_count - 1;
    while (write->view.storage != storage)
        write--;
    return write;
}

pg_operand *pg_pending_write_under(const pg_view *view, const pg_bounds *bounds, pg_tape **found) {
    const pg_storage *storage = view->storage;
    if (!storage->writers)
        return NULL;
    /* Most storage has one write, which begins where the read does or leaves nothing out. */
    pg_operand *sole = pg_sole_pending_write(storage, found);
    if (sole && (sole->view.offset == view->offset ||
                 (sole->role == PG_ROLE_STORE && pg_view_bytes(&sole->view) == storage->size)))
        return sole;
    pg_span span = pg_span_of(view, bounds);
    for (unsigned bits = storage->writers; bits; bits &= bits - 1) {
        pg_tape *tape = *found = &storage->context->engine->tapes[__builtin_ctz(bits)];
        for (pg_operand *write = tape->writes + tape->write_count; write-- > tape->writes;)
            if (pg_spans_meet(span, write->span) && write->view.storage == storage &&
                (write->view.offset == view->offset ||
                 pg_read_may_overlap(view, bounds, &write->view)))
                return write;
    }
    return NULL;
}

static inline bool reaches(int used, int eighths, int limit) { return 8 * used >= eighths * limit; }

/* Upper bounds for PG_FUSED_ARGUMENTS, with every field 8 bytes wide. An operand has a pointer and
 * a stride set, and each axis has a divisor of three counts. */
static inline int operand_bytes(const pg_tape *tape) { return 8 * (tape->rank + 3); }

static inline int bytes_for_operands(const pg_tape *tape) {
    return PG_MAX_ARGUMENT_BYTES - 24 * tape->rank - 160;
}

static inline int bytes_of_operands(const pg_tape *tape) {
    return operand_bytes(tape) * (tape->read_count + tape->write_count) + tape->bound_bytes +
           8 * tape->scalar_words;
}

/* An operation adds a leaf and a cast for each input, and a few nodes of its own. */
enum { NODES_OF_OPERATION = 2 * PG_MAX_ARITY + 4 };

bool pg_tape_has_room(const pg_tape *tape, const pg_room *more) {
    int reads = more->reads + PG_MAX_ARITY, words = more->scalar_words + 2 * PG_MAX_ARITY + 1;
    int bytes = operand_bytes(tape) * (reads + 1) + more->bound_bytes + 8 * words;
    return tape->node_count + more->nodes + NODES_OF_OPERATION <= PG_MAX_NODES &&
           tape->read_count + reads <= PG_MAX_READS && tape->write_count < PG_MAX_WRITES &&
           tape->scalar_words + words <= PG_MAX_SCALAR_WORDS &&
           bytes_of_operands(tape) + bytes <= bytes_for_operands(tape);
}

/* Whether the tape has used so many eighths of any of its limits. Each limit leaves room for one
 * more operation, with all that it usually may borrow. */
static inline bool is_filled_to(const pg_tape *tape, int eighths) {
    enum {
        /* These keep a compile near a quarter of a second. Each stage may repeat all the work. */
        MAX_COST = 1280,
        MAX_STAGED_COST = 640,
        LEAVES = PG_MAX_BORROWED_LEAVES + PG_MAX_ARITY - 1,
        NODES = PG_MAX_BORROWED_NODES + NODES_OF_OPERATION,
    };
    int added_leaves = tape->rank <= PG_MAX_BORROWING_RANK ? LEAVES : PG_MAX_ARITY;
    int room = bytes_for_operands(tape) - (added_leaves + 3) * operand_bytes(tape);
    return (tape->stages ? reaches(tape->cost * tape->stages, eighths, MAX_STAGED_COST)
                         : reaches(tape->cost, eighths, MAX_COST)) ||
           reaches(tape->node_count, eighths, PG_MAX_NODES - NODES) ||
           reaches(tape->read_count, eighths, PG_MAX_READS - LEAVES - 1) ||
           reaches(tape->write_count, eighths, PG_MAX_WRITES) ||
           reaches(tape->scalar_words, eighths, PG_MAX_SCALAR_WORDS - 2 * LEAVES) ||
           reaches(bytes_of_operands(tape), eighths, room);
}

/* To cut a tape is to run it because it is long. A loop that was cut wherever the tape happens to
 * fill would compile a kernel for each point of its body. So the first half of a tape learns the
 * best point, where the fewest values need storing, with the latest operations breaking ties; the
 * second half is cut when that point comes round. In a loop of `x = x * x + c`, every tape then
 * ends at the same one of those two operations. The first eighth is ignored, as it may be what
 * came before the loop. Of equal points, one before a reduction wins: work on the last one's result
 * would, after a cut, need a tape and a launch to itself. */
bool pg_tape_should_cut(pg_tape *tape, bool reduces_next) {
    enum { AN_EIGHTH = 1, HALF = 4, FULL = 8 };
    /* Lower is better. */
    uint64_t cut = (uint64_t)(2 * tape->write_count + !reduces_next) << 32 | tape->recent_codes;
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

/* Nodes are filled in where they lie, as the CPU stalls on copying one that it has just built. */
static inline pg_node *start_node(pg_tape *tape, pg_node_kind kind, pg_dtype dtype, int slot) {
    pg_node *node = memset(&tape->nodes[tape->node_count], 0, sizeof *node);
    node->kind = (uint8_t)kind;
    node->dtype = (uint8_t)dtype;
    node->slot = (uint16_t)slot;
    return node;
}

static inline int finish_node(pg_tape *tape, pg_node *node, pg_node_kind kind, int arity) {
    int depth = node->depth;
    for (int i = 0; i < arity; i++)
        if (tape->nodes[node->arguments[i]].depth > depth)
            depth = tape->nodes[node->arguments[i]].depth;
    node->depth = (uint16_t)(depth + (kind == PG_NODE_REDUCTION));
    if (kind == PG_NODE_OPERATION) {
        tape->cost += pg_operation_cost(node->code, tape->nodes[node->arguments[0]].dtype);
        tape->recent_codes = tape->recent_codes << 4 ^ node->code;
    } else if (kind == PG_NODE_TRANSFORM) {
        tape->transforms++;
        tape->cost_of_transforms += pg_transform_cost(node->code);
        tape->cost += pg_transform_cost(node->code);
        tape->recent_codes = tape->recent_codes << 4 ^ node->code;
    }
    return tape->node_count++;
}

int pg_tape_add_node(pg_tape *tape, pg_node node) {
    tape->nodes[tape->node_count] = node;
    return finish_node(tape, &tape->nodes[tape->node_count], node.kind, node.arity);
}

int pg_tape_add_operation(pg_tape *tape, pg_operation operation, pg_dtype dtype, int arity,
                          const int *arguments) {
    pg_node *node = start_node(tape, PG_NODE_OPERATION, dtype, 0);
    node->code = (uint8_t)operation;
    node->arity = (uint8_t)arity;
    for (int i = 0; i < arity; i++)
        node->arguments[i] = (uint16_t)arguments[i];
    return finish_node(tape, node, PG_NODE_OPERATION, arity);
}

int pg_tape_add_reporting(pg_tape *tape, pg_node node, uint64_t record) {
    node.slot = (uint16_t)tape->scalar_words;
    tape->scalars[tape->scalar_words++] = record;
    return pg_tape_add_node(tape, node);
}

int pg_tape_add_cast(pg_tape *tape, int node, pg_dtype dtype) {
    if (tape->nodes[node].dtype == dtype)
        return node;
    return pg_tape_add_operation(tape, PG_OP_COPY, dtype, 1, &node);
}

int pg_tape_add_scalar(pg_tape *tape, pg_dtype dtype, const void *value) {
    start_node(tape, PG_NODE_SCALAR, dtype, tape->scalar_words);
    tape->scalars[tape->scalar_words++] = ((const uint64_t *)value)[0];
    if (dtype == PG_COMPLEX128)
        tape->scalars[tape->scalar_words++] = ((const uint64_t *)value)[1];
    return tape->node_count++;
}

bool pg_is_same_read(const pg_operand *read, const pg_view *view, const pg_bounds *bounds) {
    if (!pg_has_view(read, view) || read->role != PG_ROLE_LOAD ||
        read->bounds.count != (bounds ? bounds->count : 0))
        return false;
    for (int i = 0; i < read->bounds.count; i++)
        if (read->bounds.each[i].stride != bounds->each[i].stride ||
            !pg_same_coordinate(&read->bounds.each[i], &bounds->each[i], view->rank))
            return false;
    return true;
}

int pg_tape_add_read(pg_tape *tape, pg_role role, const pg_view *view, const pg_bounds *bounds,
                     int argument) {
    static const uint8_t kinds[] = {[PG_ROLE_LOAD] = PG_NODE_LOAD,
                                    [PG_ROLE_INSIDE] = PG_NODE_INSIDE,
                                    [PG_ROLE_INDEX] = PG_NODE_INDEX,
                                    [PG_ROLE_GATHER] = PG_NODE_GATHER};
    pg_storage *storage = view->storage;
    /* Index operands are not shared: their offsets are values, which must not shape the key. */
    if (storage && argument < 0 && (storage->readers & tape->bit || !tape->bit))
        for (const pg_operand *read = tape->reads + tape->read_count; read-- > tape->reads;)
            if (read->view.offset == view->offset && pg_is_same_read(read, view, bounds) &&
                !tape->nodes[read->node].arity)
                return read->node;
    if (storage)
        storage->readers |= tape->bit;
    if (storage && storage->known_to_kernels)
        storage->context->engine->tapes_on_known_memory |= tape->bit;
    pg_node *node = start_node(tape, kinds[role], view->dtype, tape->read_count);
    if (argument >= 0)
        node->arguments[node->arity++] = (uint16_t)argument;
    pg_operand *read = &tape->reads[tape->read_count++];
    read->role = role;
    read->span = storage ? pg_span_of(view, bounds) : (pg_span){0};
    pg_view_copy(&read->view, view);
    read->bounds.count = 0;
    if (bounds && bounds->count) {
        pg_bounds_copy(&read->bounds, bounds, tape->rank);
        count_bounds(tape, read);
    }
    return read->node = finish_node(tape, node, kinds[role], argument >= 0);
}

/* The pending write to exactly this view, or else the first unused one. */
static pg_operand *find_write(pg_tape *tape, pg_role role, const pg_view *view) {
    bool may_replace = view->storage->writers & tape->bit && role != PG_ROLE_SCATTER;
    pg_operand *end = tape->writes + tape->write_count, *write = may_replace ? tape->writes : end;
    while (write < end && (!pg_has_view(write, view) || write->role != role))
        write++;
    return write;
}

int pg_tape_add_write(pg_tape *tape, pg_role role, const pg_view *view, int node, int offset_node) {
    pg_operand *write = find_write(tape, role, view);
    if (write == tape->writes + tape->write_count) {
        tape->write_count++;
        view->storage->pending_writes++;
        write->role = role;
        write->node = -1;
        write->span = pg_span_of(view, NULL);
        write->bounds.count = 0;
        pg_view_copy(&write->view, view);
    }
    int replaced = write->node;
    write->node = node;
    write->offset_node = offset_node;
    write->times_borrowed = 0;
    view->storage->writers |= tape->bit;
    if (view->storage->known_to_kernels)
        view->storage->context->engine->tapes_on_known_memory |= view->storage->writers;
    return replaced;
}

int pg_tape_add_result(pg_tape *tape, pg_role role, const pg_view *view, int node,
                       int offset_node) {
    int stages = tape->nodes[node].depth + (role != PG_ROLE_STORE_PER_LINE);
    if (tape->plan.axes && stages > tape->stages)
        tape->stages = stages;
    tape->last_used = ++view->storage->context->engine->clock;
    pg_forget_contents(view->storage);
    return pg_tape_add_write(tape, role, view, pg_tape_add_cast(tape, node, view->dtype),
                             offset_node);
}

void pg_tape_undo_write(pg_context *context, pg_tape *tape, pg_role role, const pg_view *view,
                        int replaced) {
    if (replaced >= 0) {
        find_write(tape, role, view)->node = replaced;
        return;
    }
    view->storage->writers &= (uint8_t)~tape->bit;
    view->storage->pending_writes--;
    if (--tape->write_count == 0)
        pg_tape_reset(context, tape);
    for (int i = 0; i < tape->write_count; i++)
        tape->writes[i].view.storage->writers |= tape->bit;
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
