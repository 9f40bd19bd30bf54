#include "python/array/index_arrays.h"

#include "engine/primitives/repeats.h"

/* Indices are dense if they are many, and there are few elements for each. */
enum { MANY_INDICES = 1 << 16, MAX_ELEMENTS_PER_DENSE_INDEX = 4 };

static int broadcast_indices(const pg_index_arrays *found, int *rank, int64_t *shape) {
    *rank = 0;
    for (int i = 0; i < found->count; i++) {
        const pg_view *index = &found->arrays[i]->view;
        int64_t before[PG_MAX_RANK];
        int rank_before = *rank;
        memcpy(before, shape, (size_t)rank_before * sizeof *shape);
        if (pg_broadcast_shape(rank, shape, index))
            continue;
        PyErr_Format(PyExc_IndexError,
                     "shape mismatch: indexing arrays could not be broadcast together with shapes "
                     "%s %s",
                     pg_format_shape(rank_before, before).text,
                     pg_format_shape(index->rank, index->shape).text);
        return -1;
    }
    return 0;
}

/* The result's shape, with the strides of the axes that no array indexes. Returns how many of
 * those follow the arrays' axes. */
static int lay_out_selection(pg_view *layout, const pg_view *view, const pg_index_arrays *found) {
    int rank, kept = 0, next = 0, status = 0, others[PG_MAX_RANK];
    int64_t shape[PG_MAX_RANK];
    if (broadcast_indices(found, &rank, shape) < 0)
        return -1;
    for (int axis = 0; axis < view->rank; axis++)
        if (next < found->count && found->axes[next] == axis)
            next++;
        else
            others[kept++] = axis;
    layout->storage = NULL;
    layout->offset = layout->rank = 0;
    pg_view_set_dtype(layout, PG_INT64);
    for (int i = 0; status == 0 && i <= kept; i++) {
        for (int axis = 0; status == 0 && i == found->place && axis < rank; axis++)
            status = pg_add_axis(layout, shape[axis], 0);
        if (status == 0 && i < kept)
            status = pg_add_axis(layout, view->shape[others[i]], view->strides[others[i]]);
    }
    return status < 0 ? -1 : kept - found->place;
}

/* There is room for them, since the view broadcasts to the result. */
static void add_unit_axes(pg_view *view, int count) {
    while (count--)
        pg_add_axis(view, 1, 0);
}

static int record_offsets(const pg_view *offsets, const pg_view *layout, int trailing,
                          const pg_view *view, const pg_index_arrays *found) {
    pg_input so_far = {.kind = PG_INPUT_INDEX, .dtype = PG_INT64, .view = layout};
    for (int i = 0; i < found->count; i++) {
        pg_view index;
        pg_view_copy(&index, &found->arrays[i]->view);
        add_unit_axes(&index, trailing);
        pg_input inputs[] = {
            so_far, pg_array_input(&index, index.dtype == PG_UINT64 ? PG_UINT64 : PG_INT64),
            pg_int64_input(view->shape[found->axes[i]]),
            pg_int64_input(view->strides[found->axes[i]])};
        if (pg_record(PG_OP_INDEX_STEP, inputs, PG_INT64, offsets) < 0)
            return -1;
        so_far = pg_array_input(offsets, PG_INT64);
    }
    return 0;
}

pg_array *pg_index_arrays_locate(const pg_array *array, const pg_index_arrays *found) {
    pg_view layout;
    pg_context *context = pg_context_of(array);
    int trailing = lay_out_selection(&layout, &array->view, found);
    pg_array *offsets =
        trailing < 0 ? NULL
                     : pg_array_new(context, pg_descrs[PG_INT64], layout.rank, layout.shape, NULL);
    if (offsets && PG_LOCKED(context, record_offsets(&offsets->view, &layout, trailing,
                                                     &array->view, found)) < 0)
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

/* Which position in the index arrays is the last to name each element. */
typedef struct {
    pg_array *table;  /* over the indexed axes: one more than that position */
    pg_array *places; /* each position's byte offset into the table */
} latest_positions;

/* An entry that no position names is zero if the indices are dense, and otherwise undefined. */
static int find_latest(latest_positions *latest, const pg_array *view, const pg_index_arrays *found,
                       int64_t count, bool dense) {
    pg_context *context = pg_context_of(view);
    pg_index_arrays all_axes = *found;
    int64_t extents[PG_MAX_RANK];
    all_axes.place = 0;
    for (int i = 0; i < found->count; i++) {
        extents[i] = view->view.shape[found->axes[i]];
        all_axes.axes[i] = i;
    }
    PyArray_Descr *descr = pg_descrs[count <= UINT32_MAX ? PG_UINT32 : PG_UINT64];
    if (!(latest->table = pg_array_new(context, descr, found->count, extents, NULL)) ||
        !(latest->places = pg_index_arrays_locate(latest->table, &all_axes)) ||
        (dense ? pg_assign(latest->table, Py_False)
               : pg_array_scatter(latest->table, latest->places, Py_False)) < 0)
        return -1;
    return PG_LOCKED(context, pg_note_latest(&latest->table->view, &latest->places->view));
}

/* Sends NOWHERE each offset whose element a later position names too. Overwrites the places. */
static int record_dropping(const latest_positions *latest, const pg_view *offsets, int trailing) {
    const pg_view *places = &latest->places->view;
    pg_view positions, is_last;
    pg_view_copy(&positions, places);
    positions.storage = NULL;
    positions.offset = 1;
    for (int axis = 0; axis < positions.rank; axis++)
        positions.strides[axis] /= positions.itemsize;
    pg_view_copy(&is_last, places);
    add_unit_axes(&is_last, trailing);
    pg_input own = pg_array_input(places, PG_INT64);
    pg_input compared[] = {own, {.kind = PG_INPUT_INDEX, .dtype = PG_INT64, .view = &positions}};
    pg_input choices[] = {pg_array_input(&is_last, PG_BOOL), pg_array_input(offsets, PG_INT64),
                          pg_int64_input(PG_NOWHERE)};
    if (pg_record_gather(&latest->table->view, &own, places) < 0 ||
        pg_record(PG_OP_EQUAL, compared, PG_BOOL, places) < 0)
        return -1;
    return pg_record(PG_OP_WHERE, choices, PG_INT64, offsets);
}

/* view = where(table, values[table - 1], view), through `offsets` and `fetched` of view's shape. */
static int record_fetching(const pg_view *view, const pg_view *table, const pg_view *values,
                           const pg_view *offsets, const pg_view *fetched) {
    pg_input named = pg_array_input(table, PG_BOOL), so_far = pg_array_input(offsets, PG_INT64);
    pg_input position[] = {pg_array_input(table, PG_INT64), pg_int64_input(1)};
    pg_input scaled[] = {so_far, pg_int64_input(values->strides[0])};
    pg_input guarded[] = {named, so_far, pg_int64_input(PG_NOWHERE)};
    pg_input choices[] = {named, pg_array_input(fetched, view->dtype),
                          pg_array_input(view, view->dtype)};
    if (pg_record(PG_OP_SUBTRACT, position, PG_INT64, offsets) < 0 ||
        pg_record(PG_OP_MULTIPLY, scaled, PG_INT64, offsets) < 0 ||
        pg_record(PG_OP_WHERE, guarded, PG_INT64, offsets) < 0 ||
        pg_record_gather(values, &so_far, fetched) < 0)
        return -1;
    return pg_record(PG_OP_WHERE, choices, view->dtype, view);
}

/* Each element fetches its value: one access at random, where storing the values takes two. */
static int fetch_latest(pg_array *view, pg_array *table, pg_array *values) {
    pg_array *offsets = NULL, *fetched = NULL, *flat = NULL;
    pg_array *shaped = pg_array_reshape(table, view->view.rank, view->view.shape);
    int status = -1;
    if (shaped && (flat = pg_array_reshape(values, 1, (int64_t[]){pg_view_size(&values->view)})) &&
        (offsets = pg_array_new_like(view, pg_descrs[PG_INT64], 'K')) &&
        (fetched = pg_array_new_like(view, view->descr, 'K')))
        status =
            PG_LOCKED(pg_context_of(view), record_fetching(&view->view, &shaped->view, &flat->view,
                                                           &offsets->view, &fetched->view));
    Py_XDECREF(fetched);
    Py_XDECREF(offsets);
    Py_XDECREF(flat);
    Py_XDECREF(shaped);
    return status;
}

/* `values` is a number, or an array of the view's dtype. */
static int store(const pg_array *view, const pg_index_arrays *found, PyObject *values,
                 const latest_positions *latest, int trailing) {
    pg_array *offsets = pg_index_arrays_locate(view, found);
    int status = offsets ? 0 : -1;
    if (offsets && latest)
        status = PG_LOCKED(pg_context_of(view), record_dropping(latest, &offsets->view, trailing));
    if (status == 0)
        status = pg_array_scatter(view, offsets, values);
    Py_XDECREF(offsets);
    return status;
}

static int assign_array(pg_array *view, const pg_index_arrays *found, pg_array *values,
                        bool may_repeat) {
    pg_view layout;
    int trailing = lay_out_selection(&layout, &view->view, found);
    if (trailing < 0 || pg_check_broadcasts_to(&values->view, layout.rank, layout.shape) < 0)
        return -1;
    int64_t count = 1, size = pg_view_size(&layout);
    bool values_differ = false;
    for (int axis = found->place; axis < layout.rank - trailing; axis++) {
        count *= layout.shape[axis];
        values_differ |= pg_broadcast_stride(&values->view, layout.rank, axis) != 0;
    }
    if (!may_repeat || !values_differ || !size)
        return store(view, found, (PyObject *)values, NULL, trailing);
    bool dense = count >= MANY_INDICES && size == count && pg_view_size(&values->view) == count &&
                 pg_view_size(&view->view) / MAX_ELEMENTS_PER_DENSE_INDEX <= count &&
                 view->view.dtype != PG_OPAQUE;
    latest_positions latest = {0};
    int status = find_latest(&latest, view, found, count, dense);
    if (status == 0)
        status = dense ? fetch_latest(view, latest.table, values)
                       : store(view, found, (PyObject *)values, &latest, trailing);
    Py_XDECREF(latest.places);
    Py_XDECREF(latest.table);
    return status;
}

int pg_index_arrays_set(pg_array *view, const pg_index_arrays *found, PyObject *value,
                        bool may_repeat) {
    if (view->view.dtype != PG_OPAQUE && PyArray_IsAnyScalar(value))
        return store(view, found, value, NULL, 0);
    pg_array *values = pg_as_values(value, view);
    int status = values ? assign_array(view, found, values, may_repeat) : -1;
    Py_XDECREF(values);
    return status;
}
