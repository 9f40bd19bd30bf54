/* The kinds of work that engine.h offers, each as a request. */
#include "engine/tape/request.h"

int pg_record(pg_operation operation, const pg_input *inputs, pg_dtype result, const pg_view *out) {
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_OPERATION, .code = (uint8_t)operation, .dtype = (uint8_t)result},
        .inputs = inputs,
        .input_count = pg_operations[operation].arity,
        .space = out,
        .out = out,
        .out_role = PG_ROLE_STORE,
    });
}

/* The tape cannot load opaque elements, so each becomes one more axis, of words of this dtype. */
static int as_words(pg_view *words, const pg_view *view, pg_dtype word) {
    if (view->rank == PG_MAX_RANK)
        return pg_fail(PG_VALUE_ERROR, "an array of structs has under %d axes", PG_MAX_RANK);
    pg_view_copy(words, view);
    pg_view_set_dtype(words, word);
    words->shape[words->rank] = view->itemsize / words->itemsize;
    words->strides[words->rank++] = words->itemsize;
    return 0;
}

/* By the widest words that both views are aligned to. */
static int copy_opaque(const pg_view *from, const pg_view *out) {
    pg_dtype word = PG_UINT64;
    for (int size = 8;
         out->itemsize % size || !pg_view_is_aligned(from, size) || !pg_view_is_aligned(out, size);
         size /= 2)
        word--;
    pg_view from_words, out_words;
    if (as_words(&from_words, from, word) < 0 || as_words(&out_words, out, word) < 0)
        return -1;
    return pg_record_copy(&from_words, &out_words);
}

int pg_record_copy(const pg_view *from, const pg_view *out) {
    if (from->storage == out->storage && from->dtype == out->dtype && pg_views_coincide(from, out))
        return pg_storage_check_usable(out->storage);
    if (out->dtype == PG_OPAQUE)
        return copy_opaque(from, out);
    pg_input input = pg_array_input(from, out->dtype);
    return pg_record(PG_OP_COPY, &input, out->dtype, out);
}

int pg_record_gather(const pg_view *source, const pg_input *offsets, const pg_view *out) {
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_GATHER},
        .inputs = offsets,
        .input_count = 1,
        .space = out,
        .out = out,
        .gathered = source,
        .out_role = PG_ROLE_STORE,
    });
}

/* The pending roll whose result is exactly this view, while its source is unchanged. */
static const pg_operand *pending_roll(const pg_view *view) {
    for (unsigned bits = view->storage->writers; bits; bits &= bits - 1) {
        const pg_tape *tape = &view->storage->context->engine->tapes[__builtin_ctz(bits)];
        for (const pg_operand *write = tape->writes; write < tape->writes + tape->write_count;
             write++) {
            const pg_node *node = &tape->nodes[write->node];
            const pg_operand *read = node->kind == PG_NODE_LOAD ? &tape->reads[node->slot] : NULL;
            if (read && read->role == PG_ROLE_ROLL && write->role == PG_ROLE_STORE &&
                pg_same_shape(view, &write->view) && view->dtype == write->view.dtype &&
                pg_views_coincide(view, &write->view) && !read->view.storage->writers)
                return read;
        }
    }
    return NULL;
}

static int roll_opaque(const pg_view *source, const int64_t *shifts, const pg_view *out) {
    pg_view source_bytes, out_bytes;
    if (as_words(&source_bytes, source, PG_UINT8) < 0 || as_words(&out_bytes, out, PG_UINT8) < 0)
        return -1;
    int64_t all_shifts[PG_MAX_RANK] = {0};
    for (int axis = 0; axis < out->rank; axis++)
        all_shifts[axis] = shifts[axis];
    return pg_record_roll(&source_bytes, all_shifts, &out_bytes);
}

int pg_record_roll(const pg_view *source, const int64_t *shifts, const pg_view *out) {
    if (out->dtype == PG_OPAQUE)
        return roll_opaque(source, shifts, out);
    pg_view from, to;
    int64_t wrapped[PG_MAX_RANK];
    pg_view_copy(&from, source);
    pg_view_copy(&to, out);
    from.rank = to.rank = 0;
    for (int axis = 0; axis < out->rank; axis++) {
        int64_t extent = out->shape[axis];
        if (extent == 0)
            return 0;
        if (extent == 1)
            continue;
        wrapped[to.rank] = (shifts[axis] % extent + extent) % extent;
        from.shape[from.rank] = to.shape[to.rank] = extent;
        from.strides[from.rank++] = source->strides[axis];
        to.strides[to.rank++] = out->strides[axis];
    }
    /* A roll along one axis and then another reads the original once. */
    const pg_operand *earlier = pending_roll(&from);
    if (earlier) {
        pg_view_copy(&from, &earlier->view);
        for (int axis = 0; axis < to.rank; axis++)
            wrapped[axis] = (wrapped[axis] + earlier->shifts[axis]) % to.shape[axis];
    }
    from.storage->kept_for_call = true; /* the tape that holds it may be flushed meanwhile */
    int status = pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_LOAD},
        .space = &to,
        .out = &to,
        .gathered = &from,
        .shifts = wrapped,
        .out_role = PG_ROLE_STORE,
    });
    from.storage->kept_for_call = false;
    pg_storage_collect(from.storage);
    return status;
}

bool pg_withdraw_widened_bools(const pg_view *view) {
    pg_storage *storage = view->storage;
    if (storage->handles > 1 || !storage->writers || pg_view_bytes(view) != storage->size)
        return false;
    const pg_tape *tape = &storage->context->engine->tapes[__builtin_ctz(storage->writers)];
    const pg_operand *write = tape->writes;
    while (write->view.storage != storage)
        write++;
    const pg_node *node = &tape->nodes[write->node];
    if (write->role != PG_ROLE_STORE || write->view.dtype != view->dtype ||
        pg_view_bytes(&write->view) != storage->size || node->kind != PG_NODE_OPERATION ||
        node->code != PG_OP_COPY || tape->nodes[node->arguments[0]].dtype != PG_BOOL)
        return false;
    pg_tapes_drop_writes(storage);
    return true;
}

int pg_record_scatter(const pg_view *target, const pg_input *offsets, const pg_input *values) {
    return pg_submit(&(pg_request){
        .context = target->storage->context,
        .node = {.kind = PG_NODE_OPERATION, .code = PG_OP_COPY},
        .inputs = (pg_input[]){*offsets, *values},
        .input_count = 2,
        .space = offsets->view,
        .out = target,
        .out_role = PG_ROLE_SCATTER,
    });
}

/* Over lines of one element there is nothing to combine. */
static int reduce_single_elements(pg_reducer reducer, const pg_input *input, const pg_view *out) {
    /* x - x is zero, or NaN if x is an infinity or NaN. */
    if (reducer == PG_REDUCER_SQUARED_DEVIATIONS || reducer == PG_REDUCER_NAN_SQUARED_DEVIATIONS)
        return pg_record(PG_OP_SUBTRACT, (pg_input[]){*input, *input}, input->dtype, out);
    if (reducer == PG_REDUCER_SUM) /* which starts from zero, and so is never -0 */
        return pg_record(PG_OP_ADD, (pg_input[]){*input, pg_real_input(0, input->dtype)},
                         input->dtype, out);
    pg_input result = pg_reducers[reducer].positional ? pg_int64_input(0) : *input;
    return pg_record(PG_OP_COPY, &result, result.dtype, out);
}

int pg_record_reduction(pg_reducer reducer, const pg_input *input, uint32_t axes,
                        const pg_view *out) {
    const pg_view *view = input->view;
    pg_view positions; /* an index: each element's place in its line, for argmax and argmin */
    pg_view_copy(&positions, view);
    positions.storage = NULL;
    positions.offset = 0;
    pg_view_set_dtype(&positions, PG_INT64);
    int64_t length = 1;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        positions.strides[axis] = axes >> axis & 1 ? length : 0;
        length *= axes >> axis & 1 ? view->shape[axis] : 1;
    }
    if (length == 1)
        return reduce_single_elements(reducer, input, out);
    bool positional = pg_reducers[reducer].positional;
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_REDUCTION,
                 .code = (uint8_t)reducer,
                 .dtype = (uint8_t)(positional ? PG_INT64 : input->dtype)},
        .inputs = (pg_input[]){*input, {PG_INPUT_INDEX, PG_INT64, &positions, {{0}}}},
        .input_count = 1 + positional,
        .space = view,
        .out = out,
        .out_role = PG_ROLE_STORE_PER_LINE,
        .reduced_axes = axes,
    });
}
