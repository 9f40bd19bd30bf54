/* Rolling and cropping a value that comes from a pending transform, without storing it first.
 *
 * Other values are borrowed through such views, by moving the view onto their loads. That works for
 * a transform too, but only across its lines (borrow.c). Along them, these two cases are common. */
#include <string.h>

#include "engine/tape/promise.h"
#include "engine/tape/request.h"

/* A smaller part, such as a row, is most often one of many that a loop takes. */
enum { MAX_CROP_RATIO = 16 };

/* The storage's one pending write, if it has the whole shape of its tape and needs a transform. */
static const pg_operand *transformed_write(const pg_storage *storage, pg_tape **tape) {
    const pg_operand *write = pg_sole_pending_write(storage, tape);
    if (!write || !(*tape)->transforms || write->role != PG_ROLE_STORE ||
        !pg_same_extents(write->view.shape, (*tape)->shape, (*tape)->rank))
        return NULL;
    pg_expression e;
    pg_survey found;
    pg_expression_in_place(&e, *tape);
    return pg_survey_value(&found, &e, write->node) && found.transforms ? write : NULL;
}

/* fftshift moves each element by half a line, which is half of its own thread's steps. */
int pg_record_roll_of_transform(const pg_view *source, const int64_t *shifts, const pg_view *out) {
    pg_tape *tape;
    if (!transformed_write(source->storage, &tape) ||
        pg_view_size(source) != pg_shape_size(tape->shape, tape->rank))
        return PG_GAVE_UP;
    int axis = 0;
    for (int own = 0; axis < source->rank; axis++)
        if (source->shape[axis] > 1 && own++ == tape->transform.axis)
            break;
    if (axis == source->rank || 2 * shifts[axis] != source->shape[axis])
        return PG_GAVE_UP;
    pg_view swapped;
    int order[PG_MAX_RANK];
    int64_t across[PG_MAX_RANK];
    memcpy(across, shifts, (size_t)source->rank * sizeof *shifts);
    across[axis] = 0;
    pg_view_copy(&swapped, source);
    pg_common_order(&source, 1, source->rank, order);
    if (pg_view_promise(&swapped, source->storage->context, order) < 0)
        return -1;
    pg_input input = pg_array_input(source, source->dtype);
    int status = pg_submit(&(pg_request){
        .context = source->storage->context,
        .node = {.kind = PG_NODE_TRANSFORM,
                 .code = PG_TRANSFORM_SWAP_HALVES,
                 .dtype = (uint8_t)source->dtype},
        .inputs = &input,
        .input_count = 1,
        .space = source,
        .out = &swapped,
        .out_role = PG_ROLE_STORE,
        .transformed_axis = axis,
        .is_plain = true,
        .never_flushes = true,
    });
    if (status == 0)
        status = pg_record_shift(&swapped, across, PG_WRAP, NULL, out);
    pg_storage_release(swapped.storage);
    return status;
}

/* For `from` as a box in `whole`: where it starts, its shape, and an index that gives each of its
 * elements' offsets in `out`. All three have the axes of `whole`. */
static bool find_box(const pg_view *whole, const pg_view *from, const pg_view *out, pg_location *at,
                     pg_view *box, pg_view *offsets) {
    if (from->dtype != whole->dtype || !pg_same_shape(from, out) ||
        pg_view_size(from) >= pg_view_size(whole) || !pg_locate(at, whole, from, NULL))
        return false;
    pg_view_copy(box, whole);
    pg_view_copy(offsets, whole);
    pg_view_set_dtype(offsets, PG_INT64);
    offsets->storage = NULL;
    offsets->offset = 0;
    for (int own = 0; own < whole->rank; own++) {
        box->shape[own] = 1;
        offsets->strides[own] = 0;
    }
    int narrowed = whole->rank;
    for (int axis = 0; axis < from->rank; axis++) {
        int own = at->axes[axis];
        if (from->shape[axis] == 1)
            continue;
        if (own < 0 || at->steps[axis] != 1 || box->shape[own] > 1)
            return false;
        box->shape[own] = from->shape[axis];
        offsets->strides[own] = out->strides[axis];
        offsets->offset -= at->start[own] * out->strides[axis];
        narrowed -= box->shape[own] == whole->shape[own];
    }
    return narrowed <= PG_MAX_BOUNDS;
}

/* The copy becomes a scatter of the whole, which sends what is outside the box nowhere. */
int pg_record_crop_of_transform(const pg_view *from, const pg_view *out) {
    pg_tape *tape;
    pg_location at;
    pg_view whole, box, index, offsets;
    const pg_operand *write = transformed_write(from->storage, &tape);
    if (!write || out->storage == from->storage ||
        pg_view_size(from) * MAX_CROP_RATIO < pg_view_size(&write->view) ||
        !find_box(&write->view, from, out, &at, &box, &index))
        return PG_GAVE_UP;
    pg_view_copy(&whole, &write->view);
    pg_view_copy(&offsets, &index);
    if (pg_view_promise(&offsets, whole.storage->context, NULL) < 0)
        return -1;
    int status = pg_submit(&(pg_request){
        .context = whole.storage->context,
        .node = {.kind = PG_NODE_OPERATION, .code = PG_OP_WHERE, .dtype = PG_INT64},
        .inputs = (pg_input[]){{.kind = PG_INPUT_INSIDE, .dtype = PG_BOOL, .view = &box},
                               pg_index_input(&index),
                               pg_int64_input(PG_NOWHERE)},
        .input_count = 3,
        .space = &offsets,
        .out = &offsets,
        .out_role = PG_ROLE_STORE,
        .shifts = at.start,
        .is_plain = true,
        .never_flushes = true,
    });
    pg_input where = pg_array_input(&offsets, PG_INT64),
             values = pg_array_input(&whole, out->dtype);
    if (status == 0)
        status = pg_record_scatter(out, &where, &values);
    pg_storage_release(offsets.storage);
    return status;
}
