#include "python/array/index_arrays.h"

#include "python/compute/compute.h"

#include "engine/primitives/scatter.h"

PyTypeObject *pg_wrapping_type;

static int lay_out(pg_indexing *indexing, const pg_array *view, const pg_index_arrays *found) {
    indexing->view = &view->view;
    indexing->count = found->count;
    indexing->place = found->place;
    indexing->wraps = found->wraps;
    for (int i = 0; i < found->count; i++) {
        indexing->axes[i] = found->axes[i];
        indexing->arrays[i] = &found->arrays[i]->view;
    }
    return pg_lay_out_offsets(indexing) < 0 ? pg_raise() : 0;
}

static pg_array *new_offsets(pg_context *context, const pg_view *layout) {
    return pg_array_new(context, pg_descrs[PG_INT64], layout->rank, layout->shape, NULL);
}

pg_array *pg_index_arrays_locate(const pg_array *view, const pg_index_arrays *found) {
    pg_context *context = pg_context_of(view);
    pg_indexing indexing;
    if (lay_out(&indexing, view, found) < 0)
        return NULL;
    pg_array *offsets = new_offsets(context, &indexing.layout);
    if (offsets && PG_ALLOCATING(context, pg_record_offsets(&indexing, &offsets->view)) < 0)
        Py_CLEAR(offsets);
    return offsets;
}

pg_array *pg_index_arrays_get(const pg_array *view, const pg_index_arrays *found) {
    pg_array *offsets = pg_index_arrays_locate(view, found);
    pg_array *result = offsets ? pg_array_gather(view, offsets) : NULL;
    if (result)
        result->is_scalar = !result->view.rank && !found->has_ellipsis;
    Py_XDECREF(offsets);
    return result;
}

static int set_number(pg_array *view, const pg_index_arrays *found, PyObject *number) {
    pg_indexing indexing;
    pg_input input = {.kind = PG_INPUT_SCALAR, .dtype = view->view.dtype};
    if (lay_out(&indexing, view, found) < 0 ||
        pg_convert_scalar(number, input.dtype, &input.value) < 0)
        return -1;
    return PG_ALLOCATING(pg_context_of(view), pg_scatter(&indexing, &input, false));
}

static int set_array(pg_array *view, const pg_index_arrays *found, pg_array *values,
                     bool may_repeat) {
    pg_context *context = pg_context_of(view);
    pg_indexing indexing;
    const pg_view *layout = &indexing.layout;
    may_repeat &= !found->wraps;
    if (lay_out(&indexing, view, found) < 0 ||
        pg_check_broadcasts_to(&values->view, layout->rank, layout->shape) < 0)
        return -1;
    pg_input input = pg_array_input(&values->view, view->view.dtype);
    if (view->view.dtype != PG_OPAQUE)
        return PG_ALLOCATING(context, pg_scatter(&indexing, &input, may_repeat));
    /* The tape cannot store structs, so Python moves them word by word. */
    pg_array *offsets = new_offsets(context, layout);
    if (!offsets)
        return -1;
    int status = PG_ALLOCATING(
        context, pg_record_scatter_offsets(&indexing, &input, may_repeat, &offsets->view));
    if (status == 0)
        status = pg_array_scatter(view, offsets, (PyObject *)values);
    Py_DECREF(offsets);
    return status;
}

int pg_index_arrays_set(pg_array *view, const pg_index_arrays *found, PyObject *value,
                        bool may_repeat) {
    if (view->view.dtype != PG_OPAQUE && PyArray_IsAnyScalar(value))
        return set_number(view, found, value);
    pg_array *values = pg_as_values(value, view);
    int status = values ? set_array(view, found, values, may_repeat) : -1;
    Py_XDECREF(values);
    return status;
}
