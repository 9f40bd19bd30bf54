/* The kinds of work that engine.h offers, each as a request. */
#include "engine/tape/request.h"

PG_RARE static int submit_operation(pg_operation operation, const pg_input *inputs, pg_dtype result,
                                    const pg_view *out) {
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

int pg_record(pg_operation operation, const pg_input *inputs, pg_dtype result, const pg_view *out) {
    return pg_take_shortcut(operation, inputs, result, out)
               ? 0
               : submit_operation(operation, inputs, result, out);
}

/* The tape cannot load opaque elements, so each becomes one more axis, of words of this dtype. */
static int as_words(pg_view *words, const pg_view *view, pg_dtype word) {
    if (view->rank == PG_MAX_RANK)
        return pg_fail(PG_VALUE_ERROR, "an array of structs has under %d axes", PG_MAX_RANK), -1;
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
    int status = from->storage->promise ? pg_record_crop_of_transform(from, out) : PG_GAVE_UP;
    if (status != PG_GAVE_UP)
        return status;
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

static bool leaves_source(const pg_view *source, const int64_t *shifts, const pg_view *out,
                          int axis) {
    return shifts[axis] > 0 || out->shape[axis] - shifts[axis] > source->shape[axis];
}

/* A read has only so many bounds, so the axes before `split` go first, and the rest after. */
static int shift_in_two_steps(const pg_view *source, const int64_t *shifts, pg_boundary boundary,
                              const pg_input *fill, const pg_view *out, int split) {
    int64_t first[PG_MAX_RANK] = {0}, second[PG_MAX_RANK] = {0};
    pg_view like, between;
    pg_view_copy(&like, out);
    for (int axis = 0; axis < out->rank; axis++) {
        (axis < split ? first : second)[axis] = shifts[axis];
        like.shape[axis] = (axis < split ? out : source)->shape[axis];
    }
    int status = -1;
    if (pg_view_allocate_like(&between, &like, out->dtype, 'K') == 0 &&
        pg_record_shift(source, first, boundary, fill, &between) == 0)
        status = pg_record_shift(&between, second, boundary, fill, out);
    pg_storage_release(between.storage);
    return status;
}

int pg_record_shift(const pg_view *source, const int64_t *shifts, pg_boundary boundary,
                    const pg_input *fill, const pg_view *out) {
    int bounded = 0;
    for (int axis = 0; axis < out->rank; axis++)
        if (leaves_source(source, shifts, out, axis) && ++bounded > PG_MAX_BOUNDS)
            return shift_in_two_steps(source, shifts, boundary, fill, out, axis);
    bool fills = boundary == PG_CONSTANT && bounded;
    pg_input inputs[3] = {{.kind = PG_INPUT_INSIDE, .dtype = PG_BOOL, .view = source},
                          {.kind = PG_INPUT_SHIFTED, .dtype = out->dtype, .view = source}};
    if (fills)
        inputs[2] = *fill;
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_OPERATION,
                 .code = fills ? PG_OP_WHERE : PG_OP_COPY,
                 .dtype = (uint8_t)out->dtype},
        .inputs = fills ? inputs : inputs + 1,
        .input_count = fills ? 3 : 1,
        .space = out,
        .out = out,
        .out_role = PG_ROLE_STORE,
        .shifts = shifts,
        .boundary = boundary == PG_CONSTANT ? PG_EDGE : (uint8_t)boundary,
        .is_plain = true,
    });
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
    if (!pg_view_size(out))
        return 0;
    int64_t wrapped[PG_MAX_RANK];
    for (int axis = 0; axis < out->rank; axis++) {
        wrapped[axis] = shifts[axis] % out->shape[axis];
        wrapped[axis] += wrapped[axis] < 0 ? out->shape[axis] : 0;
    }
    int status = pg_record_roll_of_transform(source, wrapped, out);
    return status == PG_GAVE_UP ? pg_record_shift(source, wrapped, PG_WRAP, NULL, out) : status;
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

int pg_record_transform(pg_transform kind, const pg_view *from, int axis, pg_dtype dtype,
                        double scale, const pg_view *out) {
    pg_dtype real = pg_real_dtype(dtype);
    if (pg_is_trigonometric(kind))
        dtype = real;
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_TRANSFORM,
                 .code = (uint8_t)kind,
                 .dtype = (uint8_t)(kind == PG_TRANSFORM_TO_REAL ? real : dtype)},
        .inputs = (pg_input[]){pg_array_input(from, kind == PG_TRANSFORM_FROM_REAL ? real : dtype),
                               pg_real_input(scale, real)},
        .input_count = scale == 1 ? 1 : 2,
        .space = kind == PG_TRANSFORM_TO_REAL ? out : from,
        .out = out,
        .out_role = PG_ROLE_STORE,
        .transformed_axis = axis,
        .is_plain = true,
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

/* Whether reducing the results of parts gives the result of the whole. */
static bool composes(pg_reducer reducer) {
    return !pg_reducers[reducer].positional && reducer != PG_REDUCER_SQUARED_DEVIATIONS &&
           reducer != PG_REDUCER_NAN_SQUARED_DEVIATIONS && reducer != PG_REDUCER_PROD;
}

/* A tape that runs in pieces takes whole lines (pieces.c). So a line of hundreds of millions, over
 * several axes, is reduced along all but the slowest first. Returns that axis, or -1. */
static int axis_to_reduce_last(const pg_view *view, uint32_t axes, int64_t length) {
    if (length / 256 <= (int64_t)pg_settings.large_bytes)
        return -1;
    int order[PG_MAX_RANK];
    pg_common_order(&view, 1, view->rank, order);
    for (int i = 0; i < view->rank; i++)
        if (axes >> order[i] & 1 && view->shape[order[i]] > 1)
            return view->shape[order[i]] < length ? order[i] : -1;
    return -1;
}

/* With `multiplies`, `input` is two factors, in a dtype that their sum can be kept in. */
static int reduce_in_two_steps(pg_reducer reducer, const pg_input *input, bool multiplies,
                               uint32_t axes, int last, const pg_view *out) {
    pg_view like, parts;
    pg_view_copy(&like, out);
    like.shape[last] = input->view->shape[last];
    pg_input second =
        pg_array_input(&parts, input->dtype == PG_FLOAT16 ? PG_FLOAT32 : input->dtype);
    pg_input first = pg_array_input(input->view, second.dtype);
    int status = -1;
    if (pg_view_allocate_like(&parts, &like, second.dtype, 'C') == 0 &&
        (multiplies ? pg_record_sum_of_products(input, axes & ~(1u << last), &parts)
                    : pg_record_reduction(reducer, &first, axes & ~(1u << last), &parts)) == 0)
        status = pg_record_reduction(reducer, &second, 1u << last, out);
    pg_storage_release(parts.storage);
    return status;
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
    int last = composes(reducer) ? axis_to_reduce_last(view, axes, length) : -1;
    if (last >= 0)
        return reduce_in_two_steps(reducer, input, false, axes, last, out);
    bool positional = pg_reducers[reducer].positional;
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_REDUCTION,
                 .code = (uint8_t)reducer,
                 .dtype = (uint8_t)(positional ? PG_INT64 : input->dtype)},
        .inputs = (pg_input[]){*input, pg_index_input(&positions)},
        .input_count = 1 + positional,
        .space = view,
        .out = out,
        .out_role = PG_ROLE_STORE_PER_LINE,
        .reduced_axes = axes,
    });
}

int pg_record_sum_of_products(const pg_input factors[2], uint32_t axes, const pg_view *out) {
    pg_context *context = out->storage->context;
    pg_dtype dtype = factors[0].dtype;
    pg_view products;
    int order[PG_MAX_RANK];
    pg_view_copy(&products, factors[0].view);
    pg_view_set_dtype(&products, dtype);
    pg_common_order((const pg_view *[]){factors[0].view, factors[1].view}, 2, products.rank, order);
    if (pg_view_size(&products) == pg_view_size(out)) { /* each sum has one term */
        pg_input term = pg_array_input(&products, dtype);
        bool failed = pg_view_allocate(&products, context, order) < 0 ||
                      pg_record(PG_OP_MULTIPLY, factors, dtype, &products) < 0 ||
                      reduce_single_elements(PG_REDUCER_SUM, &term, out) < 0;
        pg_storage_release(products.storage);
        return failed ? -1 : 0;
    }
    if (pg_view_check_size(&products) < 0)
        return -1;
    pg_view_set_strides(&products, order);
    int last = axis_to_reduce_last(&products, axes, pg_view_size(&products) / pg_view_size(out));
    if (last >= 0)
        return reduce_in_two_steps(PG_REDUCER_SUM, factors, true, axes, last, out);
    return pg_submit(&(pg_request){
        .context = context,
        .node = {.kind = PG_NODE_REDUCTION, .code = PG_REDUCER_SUM, .dtype = (uint8_t)dtype},
        .inputs = factors,
        .input_count = 2,
        .space = &products,
        .out = out,
        .out_role = PG_ROLE_STORE_PER_LINE,
        .reduced_axes = axes,
        .multiplies = true,
    });
}
