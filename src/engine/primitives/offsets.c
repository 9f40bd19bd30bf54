#include "engine/primitives/offsets.h"

#include <string.h>

static int broadcast_arrays(const pg_indexing *indexing, pg_view *common) {
    common->rank = 0;
    for (int i = 0; i < indexing->count; i++) {
        const pg_view *array = indexing->arrays[i];
        int rank = common->rank;
        int64_t before[PG_MAX_RANK];
        memcpy(before, common->shape, (size_t)rank * sizeof *before);
        if (!pg_broadcast_shape(&common->rank, common->shape, array))
            return pg_fail(PG_INDEX_ERROR,
                           "shape mismatch: indexing arrays could not be broadcast together with "
                           "shapes %s %s",
                           pg_format_shape(rank, before).text,
                           pg_format_shape(array->rank, array->shape).text);
    }
    return 0;
}

int pg_lay_out_offsets(pg_indexing *indexing) {
    const pg_view *view = indexing->view;
    pg_view common, *layout = &indexing->layout;
    if (broadcast_arrays(indexing, &common) < 0)
        return -1;
    if (view->rank - indexing->count + common.rank > PG_MAX_RANK)
        return pg_fail(PG_INDEX_ERROR, "the result would have more than %d axes", PG_MAX_RANK);
    layout->rank = 0;
    for (int axis = 0, passed = 0; axis < view->rank; axis++) {
        if (passed < indexing->count && indexing->axes[passed] == axis) {
            passed++;
        } else {
            layout->shape[layout->rank] = view->shape[axis];
            layout->strides[layout->rank++] = view->strides[axis];
        }
    }
    indexing->trailing = layout->rank - indexing->place;
    for (int axis = 0; axis < common.rank; axis++)
        pg_view_insert_axis(layout, indexing->place + axis, common.shape[axis]);
    pg_view_make_index(layout, 0);
    return 0;
}

void pg_align_with_layout(pg_view *to, const pg_view *from, const pg_indexing *indexing) {
    pg_view_copy(to, from);
    for (int i = 0; i < indexing->trailing; i++)
        pg_view_insert_axis(to, to->rank, 1);
}

int pg_record_offsets(const pg_indexing *indexing, const pg_view *offsets) {
    const pg_view *view = indexing->view;
    pg_input so_far = pg_index_input(&indexing->layout);
    pg_operation step = indexing->wraps ? PG_OP_WRAPPED_STEP : PG_OP_INDEX_STEP;
    for (int i = 0; i < indexing->count; i++) {
        int axis = indexing->axes[i];
        pg_view index;
        pg_align_with_layout(&index, indexing->arrays[i], indexing);
        pg_input inputs[] = {
            so_far, pg_array_input(&index, index.dtype == PG_UINT64 ? PG_UINT64 : PG_INT64),
            pg_int64_input(view->shape[axis]), pg_int64_input(view->strides[axis])};
        if (pg_record(step, inputs, PG_INT64, offsets) < 0)
            return -1;
        so_far = pg_array_input(offsets, PG_INT64);
    }
    /* PYGPU_DEBUG reports a bad index before anything is stored through the good ones. */
    pg_context *context = offsets->storage->context;
    return context->debug ? pg_wait(context, NULL) : 0;
}

/* The extreme index decides. As unsigned, a negative one is the highest. */
int pg_check_indices(const pg_view *indices, int64_t extent, bool from_end) {
    pg_context *context = indices->storage->context;
    pg_dtype dtype = from_end && indices->dtype != PG_UINT64 ? PG_INT64 : PG_UINT64;
    pg_view extremes[2] = {{.rank = indices->rank}, {.rank = indices->rank}};
    pg_input each = pg_array_input(indices, dtype);
    int count = dtype == PG_INT64 ? 2 : 1;
    bool failed = false;
    for (int i = 0; !failed && i < count; i++) {
        pg_view *extreme = &extremes[i];
        for (int axis = 0; axis < extreme->rank; axis++)
            extreme->shape[axis] = 1;
        pg_view_set_dtype(extreme, dtype);
        pg_input step[] = {pg_int64_input(0), pg_array_input(extreme, dtype),
                           pg_int64_input(extent), pg_int64_input(0)};
        failed = pg_view_allocate(extreme, context, NULL) < 0 ||
                 pg_record_reduction(i ? PG_REDUCER_MIN : PG_REDUCER_MAX, &each,
                                     UINT32_MAX >> (32 - indices->rank), extreme) < 0 ||
                 pg_record(PG_OP_INDEX_STEP, step, PG_INT64, extreme) < 0;
    }
    /* Nothing uses these values, so only the gate makes their work run. */
    for (int i = 0; !failed && i < count; i++)
        failed = pg_gate(extremes[i].storage, PG_READ, &context->default_stream) < 0;
    pg_storage_release(extremes[0].storage);
    pg_storage_release(extremes[1].storage);
    return failed ? -1 : context->debug ? pg_wait(context, NULL) : 0;
}
