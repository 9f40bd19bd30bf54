#include "engine/primitives/scatter.h"

#include <stdlib.h>

#include "engine/primitives/primitives.h"
#include "engine/primitives/repeats.h"

enum {
    MAX_ELEMENTS_PER_POSITION = 4, /* with more, the table is hashed and elements do not fetch */
    MANY_POSITIONS = 1 << 16,      /* from here on, saving passes or memory is worth a launch */
};

typedef struct {
    pg_view table;
    pg_indexing into_table; /* the same index arrays, applied to a table that is not hashed */
    pg_view slots; /* each position's byte offset into a hashed table; else it has no storage */
} last_positions;

static int64_t count_positions(const pg_indexing *indexing) {
    const pg_view *layout = &indexing->layout;
    return pg_shape_size(layout->shape + indexing->place,
                         layout->rank - indexing->trailing - indexing->place);
}

/* Whether two positions have different values, so that it matters which of them is stored last. */
static bool values_differ(const pg_indexing *indexing, const pg_input *values) {
    const pg_view *layout = &indexing->layout;
    if (values->kind == PG_INPUT_SCALAR || !pg_view_size(layout))
        return false;
    for (int axis = indexing->place; axis < layout->rank - indexing->trailing; axis++)
        if (pg_broadcast_stride(values->view, layout->rank, axis))
            return true;
    return false;
}

static int allocate_offsets(pg_view *offsets, const pg_indexing *indexing) {
    pg_view_copy(offsets, &indexing->layout);
    return pg_view_allocate(offsets, indexing->view->storage->context, NULL);
}

/* The table */

/* Allocates the offsets and records them. The caller releases them, even if this fails. */
static int new_offsets(pg_view *offsets, const pg_indexing *indexing) {
    return allocate_offsets(offsets, indexing) < 0 ? -1 : pg_record_offsets(indexing, offsets);
}

/* The table has the shape of the indexed axes, and strides that count elements. */
static int lay_out_table(last_positions *last, const pg_indexing *indexing) {
    pg_view *table = &last->table;
    pg_indexing *into_table = &last->into_table;
    table->storage = indexing->view->storage;
    into_table->view = table;
    into_table->wraps = indexing->wraps;
    into_table->count = table->rank = indexing->count;
    into_table->place = 0;
    for (int i = 0; i < indexing->count; i++) {
        table->shape[i] = indexing->view->shape[indexing->axes[i]];
        into_table->axes[i] = i;
        into_table->arrays[i] = indexing->arrays[i];
    }
    pg_view_set_dtype(table, PG_UINT8);
    pg_view_set_strides(table, NULL);
    return pg_lay_out_offsets(into_table);
}

static int allocate_table(last_positions *last, pg_context *context) {
    pg_view *table = &last->table;
    int64_t count = pg_view_size(&last->into_table.layout);
    bool is_hashed = pg_view_size(table) / MAX_ELEMENTS_PER_POSITION > count;
    if (is_hashed) {
        table->rank = 1;
        table->shape[0] = 2 * count;
    }
    /* A slot has the table's dtype, and counts its bytes. */
    pg_view_set_dtype(table, (is_hashed ? 8 * count : count) <= UINT32_MAX ? PG_UINT32 : PG_UINT64);
    if (pg_view_allocate(table, context, NULL) < 0)
        return -1;
    if (!is_hashed)
        return 0;
    pg_view_copy(&last->slots, &last->into_table.layout);
    pg_view_set_dtype(&last->slots, table->dtype);
    return pg_view_allocate(&last->slots, context, NULL);
}

/* One index array is read as it is, and several are first made into one. Call release_last
 * afterwards, even if this fails. */
static int find_last(last_positions *last, const pg_indexing *indexing) {
    pg_view flat;
    flat.storage = last->slots.storage = NULL;
    bool is_single = indexing->count == 1;
    bool failed = lay_out_table(last, indexing) < 0 ||
                  (!is_single && new_offsets(&flat, &last->into_table) < 0);
    int64_t elements = pg_view_size(&last->table);
    last->table.storage = NULL;
    failed = failed || allocate_table(last, indexing->view->storage->context) < 0 ||
             pg_note_latest(is_single ? indexing->arrays[0] : &flat, elements, &last->table,
                            last->slots.storage ? &last->slots : NULL) < 0;
    pg_storage_release(flat.storage);
    return failed ? -1 : 0;
}

static void release_last(const last_positions *last) {
    pg_storage_release(last->slots.storage);
    pg_storage_release(last->table.storage);
}

/* Storing */

/* is_last = table[the position's entry] == position + 1, through `entries` of the same shape. */
static int record_lookup(const last_positions *last, const pg_view *entries,
                         const pg_view *is_last) {
    pg_view positions;
    pg_view_copy(&positions, is_last);
    pg_view_make_index(&positions, 1);
    pg_input places = pg_array_input(last->slots.storage ? &last->slots : entries, PG_INT64);
    pg_input compared[] = {pg_array_input(entries, PG_INT64), pg_index_input(&positions)};
    if ((!last->slots.storage && pg_record_offsets(&last->into_table, entries) < 0) ||
        pg_record_gather(&last->table, &places, entries) < 0)
        return -1;
    return pg_record(PG_OP_EQUAL, compared, PG_BOOL, is_last);
}

/* offsets = where(is_last, offsets, NOWHERE) */
static int record_dropping(const pg_indexing *indexing, const last_positions *last,
                           const pg_view *offsets) {
    pg_view entries, is_last, aligned;
    is_last.storage = NULL;
    bool failed = allocate_offsets(&entries, &last->into_table) < 0 ||
                  pg_view_allocate_like(&is_last, &entries, PG_BOOL, 'C') < 0 ||
                  record_lookup(last, &entries, &is_last) < 0;
    pg_storage_release(entries.storage); /* before a flush can store them */
    if (!failed) {
        pg_align_with_layout(&aligned, &is_last, indexing);
        pg_input choices[] = {pg_array_input(&aligned, PG_BOOL), pg_array_input(offsets, PG_INT64),
                              pg_int64_input(PG_NOWHERE)};
        failed = pg_record(PG_OP_WHERE, choices, PG_INT64, offsets) < 0;
    }
    pg_storage_release(is_last.storage);
    return failed ? -1 : 0;
}

/* Whether each index array varies along axes of its own, as those of numpy.ix_ do. A position is
 * then the last if it is so in each of them, which saves a table of all their combinations. */
static bool separates(const pg_indexing *indexing) {
    int64_t count = count_positions(indexing), combinations = 1;
    if (indexing->count == 1 || count < MANY_POSITIONS)
        return false;
    for (int i = 0; i < indexing->count; i++)
        if (__builtin_mul_overflow(combinations, pg_view_size(indexing->arrays[i]), &combinations))
            return false;
    return combinations == count;
}

static int record_dropping_by_array(const pg_indexing *indexing, const pg_view *offsets) {
    pg_indexing single = *indexing;
    single.count = 1;
    bool failed = false;
    for (int i = 0; !failed && i < indexing->count; i++) {
        last_positions last;
        single.axes[0] = indexing->axes[i];
        single.arrays[0] = indexing->arrays[i];
        failed = find_last(&last, &single) < 0 || record_dropping(indexing, &last, offsets) < 0;
        release_last(&last);
    }
    return failed ? -1 : 0;
}

int pg_record_scatter_offsets(const pg_indexing *indexing, const pg_input *values, bool may_repeat,
                              const pg_view *offsets) {
    if (!may_repeat || !values_differ(indexing, values))
        return pg_record_offsets(indexing, offsets);
    if (separates(indexing))
        return pg_record_offsets(indexing, offsets) < 0
                   ? -1
                   : record_dropping_by_array(indexing, offsets);
    last_positions last;
    bool failed = find_last(&last, indexing) < 0 || pg_record_offsets(indexing, offsets) < 0 ||
                  record_dropping(indexing, &last, offsets) < 0;
    release_last(&last);
    return failed ? -1 : 0;
}

static int store(const pg_indexing *indexing, const pg_input *values, bool may_repeat) {
    pg_view offsets;
    if (allocate_offsets(&offsets, indexing) < 0)
        return -1;
    pg_input input = pg_array_input(&offsets, PG_INT64);
    bool failed = pg_record_scatter_offsets(indexing, values, may_repeat, &offsets) < 0 ||
                  pg_record_scatter(indexing->view, &input, values) < 0;
    pg_storage_release(offsets.storage);
    return failed ? -1 : 0;
}

/* Fetching */

/* It takes one value for each position, and no other axes. */
static bool fetching_pays(const pg_indexing *indexing, const pg_view *values) {
    int64_t count = count_positions(indexing);
    return count >= MANY_POSITIONS && pg_view_size(&indexing->layout) == count &&
           pg_view_size(values) == count &&
           pg_view_size(indexing->view) / MAX_ELEMENTS_PER_POSITION <= count &&
           !separates(indexing);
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

/* The values along one axis: where they lie if their strides allow it, and else in `copy`. */
static int flatten(pg_view *flat, const pg_view *values, pg_view *copy) {
    flat->rank = 1;
    flat->shape[0] = pg_view_size(values);
    if (pg_view_reshape(flat, values))
        return 0;
    if (pg_view_allocate_like(copy, values, values->dtype, 'C') < 0)
        return -1;
    pg_view_reshape(flat, copy);
    return pg_record_copy(values, copy);
}

static int fetch(const pg_view *view, const pg_view *table, const pg_view *values) {
    pg_view shaped_table, flat, copy, offsets, fetched;
    copy.storage = offsets.storage = fetched.storage = NULL;
    pg_view_copy(&shaped_table, view);
    pg_view_reshape(&shaped_table, table); /* they differ only by axes of length one */
    bool failed = flatten(&flat, values, &copy) < 0 ||
                  pg_view_allocate_like(&offsets, view, PG_INT64, 'K') < 0 ||
                  pg_view_allocate_like(&fetched, view, view->dtype, 'K') < 0 ||
                  record_fetching(view, &shaped_table, &flat, &offsets, &fetched) < 0;
    pg_storage_release(fetched.storage);
    pg_storage_release(offsets.storage);
    pg_storage_release(copy.storage);
    return failed ? -1 : 0;
}

int pg_scatter(const pg_indexing *indexing, const pg_input *values, bool may_repeat) {
    if (!may_repeat || !values_differ(indexing, values) || !fetching_pays(indexing, values->view))
        return store(indexing, values, may_repeat);
    /* Fetching computes no offsets from a lone index array, so nothing else would check it. */
    if (indexing->count == 1) {
        const pg_view *indices = indexing->arrays[0];
        pg_scratch scratch = pg_scratch_for(indexing->view);
        PG_SCRATCH_EXPECT(&scratch, indices);
        if (pg_check_indices(indices, indexing->view->shape[indexing->axes[0]], true) < 0)
            return -1;
    }
    last_positions last;
    bool failed =
        find_last(&last, indexing) < 0 || fetch(indexing->view, &last.table, values->view) < 0;
    release_last(&last);
    return failed ? -1 : 0;
}

/* Masks */

/* False only if no byte is in two elements, as it may be in a view from as_strided. */
static bool may_repeat_elements(const pg_view *view) {
    int axes[PG_MAX_RANK];
    int64_t span = view->itemsize;
    pg_common_order(&view, 1, view->rank, axes);
    for (int i = view->rank - 1; i >= 0; i--) {
        int64_t extent = view->shape[axes[i]], step = llabs(view->strides[axes[i]]);
        if (extent > 1 && step < span)
            return true;
        span += extent > 1 ? (extent - 1) * step : 0;
    }
    return false;
}

/* Stores nothing where the mask is false, since such an element may also be a chosen one. */
static int scatter_where(const pg_view *target, const pg_input *mask, const pg_input *values) {
    pg_view all, offsets;
    pg_view_copy(&all, target);
    pg_view_make_index(&all, 0);
    if (pg_view_allocate_like(&offsets, target, PG_INT64, 'K') < 0)
        return -1;
    pg_input choices[] = {*mask, pg_index_input(&all), pg_int64_input(PG_NOWHERE)};
    pg_input chosen = pg_array_input(&offsets, PG_INT64);
    bool failed = pg_record(PG_OP_WHERE, choices, PG_INT64, &offsets) < 0 ||
                  pg_record_scatter(target, &chosen, values) < 0;
    pg_storage_release(offsets.storage);
    return failed ? -1 : 0;
}

int pg_assign_where(const pg_view *target, const pg_view *mask, const pg_view *values) {
    pg_input choices[] = {pg_array_input(mask, PG_BOOL), pg_array_input(values, target->dtype),
                          pg_array_input(target, target->dtype)};
    if (may_repeat_elements(target))
        return scatter_where(target, &choices[0], &choices[1]);
    /* The other elements are read and stored again in this one operation, so that no other thread's
     * write to them can come between. */
    return pg_record(PG_OP_WHERE, choices, target->dtype, target);
}
