/* Getting a window's weights to its kernel, in the dtype that it takes them in. */
#include "engine/windows/plan.h"

#include <stdlib.h>
#include <string.h>

/* The latest uploads for each device, under its lock. A loop then uploads its weights only once. */
enum { KEPT_UPLOADS = 8, MAX_KEPT_BYTES = 256 << 10 };

typedef struct {
    char *bytes;
    pg_storage *storage;
} upload;

static struct {
    upload each[KEPT_UPLOADS];
    unsigned count;
} kept_uploads[PG_MAX_DEVICES];

/* Gives the view storage that holds these bytes, and frees them or keeps them. */
static int upload_once(pg_context *context, pg_view *view, char *bytes) {
    __auto_type kept = &kept_uploads[context->device->ordinal + 1];
    size_t size = pg_view_bytes(view);
    for (upload *old = kept->each; old < kept->each + KEPT_UPLOADS && !view->storage; old++)
        if (old->storage && old->storage->size == size && memcmp(old->bytes, bytes, size) == 0)
            pg_storage_retain(view->storage = old->storage);
    bool is_new = !view->storage;
    int status =
        is_new && (pg_view_allocate(view, context, NULL) < 0 || pg_copy_from_host(view, bytes) < 0)
            ? -1
            : 0;
    if (is_new && status == 0 && size <= MAX_KEPT_BYTES) {
        upload *slot = &kept->each[kept->count++ % KEPT_UPLOADS], oldest = *slot;
        pg_storage_retain(view->storage);
        *slot = (upload){bytes, view->storage};
        pg_storage_release(oldest.storage);
        bytes = oldest.bytes;
    }
    free(bytes);
    return status;
}

/* The taps that are present from this one on in its row, given that number for the next tap. */
static int64_t stretch_from(const pg_window_plan *plan, int64_t tap, int64_t next) {
    if (pg_number_at(plan->weights[0], tap) == 0)
        return 0;
    return (tap + 1) % plan->job.x.taps ? next + 1 : 1;
}

bool pg_has_long_stretches(const pg_window_plan *plan) {
    enum { LONG = 10 }; /* on average */
    int64_t present = 0, stretches = 0, length = 0;
    for (int64_t tap = plan->job.x.taps < LONG ? 0 : plan->job.weight_count; tap-- > 0;) {
        length = stretch_from(plan, tap, length);
        present += length > 0;
        stretches += length == 1;
    }
    return present && present >= LONG * stretches;
}

static void convert_weights(const pg_window_plan *plan, char *to) {
    int64_t count = plan->job.weight_count, size = pg_dtypes[plan->weight].size, length = 0;
    if (plan->x_order == PG_TAPS_IN_STRETCHES) {
        for (int64_t tap = count; tap-- > 0;) {
            length = stretch_from(plan, tap, length);
            pg_convert_numbers(to + tap * size, plan->weight, (pg_host_numbers){&length, PG_INT64},
                               1);
        }
        return;
    }
    int64_t first = plan->course == PG_GO_BOTH ? plan->job.y.taps : count;
    pg_convert_numbers(to, plan->weight, plan->weights[0], first);
    pg_convert_numbers(to + first * size, plan->weight, plan->weights[1], count - first);
}

static void reverse(char *items, int64_t count, size_t size) {
    pg_scalar spare;
    for (char *last = items + (size_t)(count - 1) * size; items < last;
         items += size, last -= size) {
        memcpy(&spare, items, size);
        memcpy(items, last, size);
        memcpy(last, &spare, size);
    }
}

int pg_place_weights(pg_window_plan *plan, pg_context *context, pg_view *view) {
    const pg_view *given = plan->device_weights;
    if (pg_is_box(plan->reducer))
        return 0;
    if (given && given->dtype == plan->weight) {
        pg_view_copy(view, given);
        pg_storage_retain(view->storage);
        return 0;
    }
    if (given)
        return pg_view_allocate_like(view, given, plan->weight, 'C') < 0
                   ? -1
                   : pg_record_copy(given, view);
    view->offset = 0;
    view->rank = 1;
    view->shape[0] = plan->job.weight_count;
    pg_view_set_dtype(view, plan->weight);
    pg_view_set_strides(view, NULL);
    if (pg_view_bytes(view) <= sizeof plan->job.table) {
        convert_weights(plan, (char *)plan->job.table);
        if (plan->job.is_flipped)
            reverse((char *)plan->job.table, view->shape[0], (size_t)view->itemsize);
        return 0;
    }
    char *converted = malloc(pg_view_bytes(view));
    if (!converted)
        return pg_fail_host_memory(), -1;
    convert_weights(plan, converted);
    return upload_once(context, view, converted);
}
