/* Bounded coordinates, which tape.h defines: simplifying, composing and comparing them. */
#include "engine/tape/request.h"

/* The least and the greatest value of the coordinate, over a view's positions. */
static void find_range(const pg_bound *bound, const pg_view *view, int64_t *low, int64_t *high) {
    *low = *high = bound->start;
    for (int axis = 0; axis < view->rank; axis++)
        *(bound->steps[axis] < 0 ? low : high) += bound->steps[axis] * (view->shape[axis] - 1);
}

void pg_bound_copy(pg_bound *to, const pg_bound *from, int rank) {
    to->rule = from->rule;
    to->start = from->start;
    to->extent = from->extent;
    to->stride = from->stride;
    for (int axis = 0; axis < rank; axis++)
        to->steps[axis] = from->steps[axis];
}

/* For a stretch in which rule(c) is first + slope * c. */
static bool add_affine(pg_view *view, const pg_bound *bound, int64_t first, int slope) {
    view->offset += (first + slope * bound->start) * bound->stride;
    for (int axis = 0; axis < view->rank; axis++)
        view->strides[axis] += slope * bound->steps[axis] * bound->stride;
    return true;
}

static int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b < 0); }

bool pg_add_bound(pg_view *view, pg_bounds *bounds, const pg_bound *bound) {
    int64_t low, high, extent = bound->extent, moved = 0;
    find_range(bound, view, &low, &high);
    if (bound->rule != PG_CONSTANT && (extent == 1 || !bound->stride))
        return true;
    if (bound->rule == PG_WRAP) { /* whole turns change nothing, so make it end in the first */
        moved = high >= 0 && high < extent ? 0 : -floor_quotient(high, extent) * extent;
        moved += low + moved < -extent ? extent : 0;
        low += moved;
        high += moved;
    }
    if (low >= 0 && high < extent)
        return add_affine(view, bound, moved, 1);
    int repeats_edge = bound->rule == PG_SYMMETRIC;
    if (bound->rule == PG_WRAP || bound->rule == PG_REFLECT || repeats_edge) {
        int64_t reach = extent - (bound->rule == PG_REFLECT);
        if (low < -reach || high >= extent + reach)
            return false;
    }
    if (high < 0 || low >= extent) { /* all beyond one end */
        if (bound->rule == PG_EDGE)
            return add_affine(view, bound, high < 0 ? 0 : extent - 1, 0);
        if (bound->rule != PG_CONSTANT)
            return add_affine(view, bound, high < 0 ? -repeats_edge : 2 * extent - 2 + repeats_edge,
                              -1);
        bounds->count = extent = 0; /* this one alone decides the test */
    }
    if (bounds->count && !bounds->each[0].extent)
        return true;
    if (bounds->count == PG_MAX_BOUNDS)
        return false;
    pg_bound *added = &bounds->each[bounds->count++];
    pg_bound_copy(added, bound, view->rank);
    added->start += moved;
    added->extent = extent;
    return true;
}

void pg_shift_view(pg_view *view, pg_bounds *bounds, const pg_view *source, const int64_t *shifts,
                   pg_boundary rule, const int *axes) {
    bool only_tests = rule == PG_CONSTANT;
    view->storage = only_tests ? NULL : source->storage;
    view->offset = only_tests ? 0 : source->offset;
    pg_view_set_dtype(view, only_tests ? PG_BOOL : source->dtype);
    bounds->count = 0;
    for (int axis = 0; axis < view->rank; axis++)
        view->strides[axis] = 0;
    for (int own = 0; own < source->rank; own++) {
        if (!shifts[own] && axes[own] >= 0 && view->shape[axes[own]] <= source->shape[own]) {
            view->strides[axes[own]] = only_tests ? 0 : source->strides[own];
            continue;
        }
        pg_bound bound;
        bound.rule = rule;
        bound.start = -shifts[own];
        bound.extent = source->shape[own];
        bound.stride = only_tests ? 0 : source->strides[own];
        for (int axis = 0; axis < view->rank; axis++)
            bound.steps[axis] = axis == axes[own];
        pg_add_bound(view, bounds, &bound);
    }
}

static int64_t clamped(int64_t value, int64_t extent) {
    return value < 0 ? 0 : value < extent ? value : extent - 1;
}

bool pg_compose_bounds(pg_bound *inner, const pg_bound *outer, const pg_view *view,
                       int64_t *offset) {
    int64_t first = inner->start, last = first + outer->extent - 1; /* what `inner` is given */
    inner->start += outer->start;
    for (int axis = 0; axis < view->rank; axis++)
        inner->steps[axis] = outer->steps[axis];
    if (outer->rule == PG_WRAP)
        return inner->rule == PG_WRAP && inner->extent == outer->extent;
    if (outer->rule != PG_EDGE)
        return false;
    if (inner->rule == PG_EDGE) { /* two clamps are one, to the narrower interval */
        first = clamped(first, inner->extent);
        inner->extent = clamped(last, inner->extent) - first + 1;
        inner->start -= first;
        *offset += first * inner->stride;
        return true;
    }
    if (inner->rule != PG_CONSTANT)
        return false;
    /* If an end of the clamp passes the test, so does all that lies beyond that end. */
    int64_t low, high;
    find_range(inner, view, &low, &high);
    bool never = last < 0 || first >= inner->extent;
    low = first >= 0 && low < 0 ? low : 0;
    high = last < inner->extent && high >= inner->extent ? high + 1 : inner->extent;
    inner->start -= low;
    inner->extent = never ? 0 : high - low;
    return true;
}

void pg_bounds_copy(pg_bounds *to, const pg_bounds *from, int rank) {
    to->count = from ? from->count : 0;
    for (int i = 0; i < to->count; i++)
        pg_bound_copy(&to->each[i], &from->each[i], rank);
}

bool pg_same_coordinate(const pg_bound *a, const pg_bound *b, int rank) {
    return a->rule == b->rule && a->start == b->start && a->extent == b->extent &&
           pg_same_extents(a->steps, b->steps, rank);
}

/* A coordinate has its steps, start and extent, and reads share it. Each read has its own stride.
 */
int pg_bound_bytes(const pg_bounds *bounds, const pg_bounds *earlier, int rank) {
    int words = bounds->count;
    for (int i = 0; i < bounds->count; i++)
        if (!earlier || i >= earlier->count ||
            !pg_same_coordinate(&bounds->each[i], &earlier->each[i], rank))
            words += rank + 2;
    return 8 * words;
}

const pg_view *pg_reach_of(const pg_view *view, const pg_bounds *bounds, pg_view *room) {
    if (!bounds || !bounds->count)
        return view;
    if (view->rank + bounds->count > PG_MAX_RANK)
        return NULL;
    pg_view_copy(room, view);
    for (int i = 0; i < bounds->count; i++) {
        room->shape[room->rank] = bounds->each[i].extent;
        room->strides[room->rank++] = bounds->each[i].stride;
    }
    return room;
}

PG_RARE bool pg_read_may_overlap(const pg_view *view, const pg_bounds *bounds,
                                 const pg_view *other) {
    pg_view room;
    bool shares_storage = view->storage == other->storage;
    const pg_view *reach = pg_reach_of(view, bounds, &room);
    return reach ? pg_views_may_overlap(reach, other) : shares_storage;
}
