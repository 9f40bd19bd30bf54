#include "runtime/backlog.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/cuda_driver.h"
#include "runtime/pool.h"

enum {
    /* The microseconds of work that may gather. After a wait the device is idle, so the first batch
     * is short. Each is twice the last, up to where a longer one would save no more. */
    FIRST_ALLOWANCE = 4,
    MAX_ALLOWANCE = PG_MAX_BATCH,
    MAX_BYTES = 16 << 20, /* past which a stalled backlog makes the program wait */
    RESTING_BYTES = 256 << 10,
};

const char pg_no_more;

/* The entries lie one after another in `bytes`, from `start` to `end`. */
struct pg_backlog {
    char *bytes;
    size_t start, end, capacity;
    unsigned duration, allowance;
    bool is_sending, is_stalled;
    _Atomic bool has_work; /* entries or a fault; the one field that is read without the lock */
    char fault[1024];      /* the message of a kernel's, until a wait has raised it */
};

struct pg_backlog *pg_backlog_new(void) {
    struct pg_backlog *backlog = calloc(1, sizeof *backlog);
    if (!backlog)
        return pg_fail_host_memory(), NULL;
    backlog->allowance = FIRST_ALLOWANCE;
    return backlog;
}

static pg_entry *entry_at(const struct pg_backlog *backlog, size_t place) {
    return (pg_entry *)(backlog->bytes + place);
}

/* A stalled backlog may never empty, so what has been sent is dropped here too. */
static int make_room(struct pg_backlog *backlog, size_t size) {
    size_t used = backlog->end - backlog->start, capacity = 2 * (used + size);
    capacity = capacity > RESTING_BYTES ? capacity : RESTING_BYTES;
    char *bytes = malloc(capacity);
    if (!bytes)
        return pg_fail_host_memory(), -1;
    if (used)
        memcpy(bytes, entry_at(backlog, backlog->start), used);
    free(backlog->bytes);
    backlog->bytes = bytes;
    backlog->capacity = capacity;
    backlog->start = 0;
    backlog->end = used;
    return 0;
}

/* All but its head and its values is zero, since batches compare entries as bytes. */
static pg_entry *append(pg_context *context, const pg_entry *head, const pg_value *values) {
    struct pg_backlog *backlog = context->backlog;
    size_t count = 0, value_bytes = 0;
    while (values[count].bytes != &pg_no_more)
        value_bytes += pg_round_up(values[count++].size, PG_WORD_BYTES);
    size_t place = pg_round_up(sizeof *head + count * sizeof *head->places, PG_WORD_BYTES);
    size_t size = place + value_bytes;
    if (backlog->end + size > backlog->capacity && make_room(backlog, size) < 0)
        return NULL;
    pg_entry *entry = memset(entry_at(backlog, backlog->end), 0, size);
    *entry = *head;
    entry->size = (uint32_t)size;
    entry->value_count = (uint32_t)count;
    for (size_t i = 0; i < count; place += pg_round_up(values[i++].size, PG_WORD_BYTES)) {
        entry->places[i] = (uint16_t)place;
        memcpy((char *)entry + place, values[i].bytes, values[i].size);
    }
    backlog->end += size;
    context->entries_added++;
    atomic_store_explicit(&backlog->has_work, true, memory_order_relaxed);
    return entry;
}

/* Returns 1 once the entry has a function, 0 while that is being compiled, or -1. Only a caller
 * that `waits` hears of a compile's failure. */
static int resolve(pg_context *context, pg_entry *entry, bool waits) {
    pg_kernel *kernel = entry->kernel;
    if (!kernel)
        return 1;
    int ready = waits ? pg_kernel_check(context, kernel) : pg_kernel_is_ready(context, kernel);
    if (ready > 0) {
        entry->function = kernel->function;
        entry->kernel = NULL;
        kernel->holders--;
    }
    return ready;
}

static uint64_t word_of(const pg_entry *entry, int number) {
    uint64_t word;
    memcpy(&word, (const char *)entry + entry->places[number], sizeof word);
    return word;
}

static int send_one(pg_device *device, const pg_entry *entry) {
    switch (entry->kind) {
    case PG_ENTRY_CLEAR:
        return PG_CALL(device, fill, word_of(entry, 0), 0, 1, word_of(entry, 1), NULL);
    case PG_ENTRY_COPY:
        return PG_CALL(device, copy, word_of(entry, 0), word_of(entry, 1), word_of(entry, 2), NULL);
    case PG_ENTRY_EVENT: return PG_CALL(device, event_record, (void *)word_of(entry, 0), NULL);
    default: {
        void *arguments[PG_MAX_VALUES];
        pg_entry_arguments(entry, arguments);
        return PG_CALL(device, launch, entry->function, &entry->grid, arguments, NULL);
    }
    }
}

/* Work is not sent again after a kernel has faulted, as the cpu device would run it twice. */
static bool has_gone(struct pg_backlog *backlog, int status) {
    if (status == 0 || pg_last_error_kind() != PG_LAUNCH_ERROR)
        return status == 0;
    snprintf(backlog->fault, sizeof backlog->fault, "%s", pg_last_error_message());
    return true;
}

/* Of a backlog that has just been emptied. Returns 0, or -1 once for a fault. */
static int raise_fault(struct pg_backlog *backlog) {
    if (!backlog->fault[0])
        return 0;
    pg_fail(PG_LAUNCH_ERROR, "%s", backlog->fault);
    backlog->fault[0] = '\0';
    backlog->has_work = false;
    return -1;
}

/* Sends the first entry, with the launches that can follow it in a batch. Returns as `resolve`. */
static int send_next(pg_context *context, bool waits) {
    struct pg_backlog *backlog = context->backlog;
    pg_entry *batch[PG_MAX_BATCH] = {entry_at(backlog, backlog->start)};
    int count = 1, ready = resolve(context, batch[0], waits);
    if (ready <= 0)
        return ready;
    size_t end = backlog->start + batch[0]->size;
    for (; batch[0]->kind == PG_ENTRY_BRIEF_LAUNCH && count < PG_MAX_BATCH && end < backlog->end;
         end += batch[count++]->size) {
        batch[count] = entry_at(backlog, end);
        if (batch[count]->kind != PG_ENTRY_BRIEF_LAUNCH ||
            resolve(context, batch[count], false) <= 0)
            break;
    }
    /* Even one launch starts sooner as a batch. But that takes memory of the driver's, so where it
     * fails, a plain launch may not. And a trace should not time the making of a graph. */
    bool is_batch = batch[0]->kind == PG_ENTRY_BRIEF_LAUNCH && !context->trace &&
                    has_gone(backlog, pg_send_batch(context, batch, count));
    if (!is_batch && !has_gone(backlog, send_one(context->device, batch[0])) &&
        (!pg_make_room(context) || !has_gone(backlog, send_one(context->device, batch[0]))))
        return -1;
    backlog->start = is_batch ? end : backlog->start + batch[0]->size;
    context->entries_sent += is_batch ? (uint64_t)count : 1;
    return 1;
}

static void forget_entries(struct pg_backlog *backlog) {
    backlog->start = backlog->end = 0;
    backlog->is_stalled = false;
    atomic_store_explicit(&backlog->has_work, backlog->fault[0] != 0, memory_order_release);
    if (backlog->capacity > RESTING_BYTES) {
        free(backlog->bytes);
        backlog->bytes = NULL;
        backlog->capacity = 0;
    }
}

/* The device calls made here would each try to send the backlog too. They find that a send is under
 * way, as other threads cannot get the lock until it has ended. */
static int send(pg_context *context, bool waits) {
    struct pg_backlog *backlog = context->backlog;
    int status = 1;
    void *paused = pg_host.pause();
    backlog->is_sending = true;
    while (status > 0 && backlog->start < backlog->end)
        status = send_next(context, waits);
    backlog->is_sending = false;
    pg_host.resume(paused);
    backlog->is_stalled = status <= 0;
    backlog->duration = 0;
    if (status > 0)
        forget_entries(backlog);
    return status;
}

int pg_send_backlog(pg_context *context) {
    struct pg_backlog *backlog = context->backlog;
    if (!backlog->has_work)
        return 1;
    if (context->device->is_cuda && pg_cuda_bind(context->device) < 0) /* as in a forked child */
        return -1;
    pg_lock(context);
    pg_watch_jobs();
    int status = 1;
    if (!backlog->is_sending) {
        status = send(context, true);
        status = status > 0 && raise_fault(backlog) < 0 ? -1 : status;
        backlog->allowance = FIRST_ALLOWANCE;
    }
    pg_unlock(context);
    return status;
}

static const double PATIENCE = 1; /* in seconds; the wait is then made again */

int pg_empty_backlog(pg_context *context) {
    int status;
    while (!(status = pg_send_backlog(context)))
        pg_wait_for_jobs(PATIENCE);
    return status < 0 ? -1 : 0;
}

static int wait_or_give_up(pg_context *context) {
    if (context->is_past_retrying && !*context->is_past_retrying)
        return pg_fail(PG_NOT_READY, "a kernel is still being compiled");
    pg_wait_for_jobs(PATIENCE);
    return 0;
}

int pg_catch_up(pg_context *context) {
    int status;
    while (!(status = pg_send_backlog(context)))
        if (wait_or_give_up(context) < 0)
            return -1;
    return status < 0 ? -1 : 0;
}

int pg_await_kernel(pg_context *context, pg_kernel *kernel) {
    int status;
    while (pg_watch_jobs(), !(status = pg_kernel_check(context, kernel)))
        if (wait_or_give_up(context) < 0)
            return -1;
    return status < 0 ? -1 : 0;
}

int pg_catch_up_unlocked(pg_context *context) {
    int status;
    while (!(status = pg_send_backlog(context)))
        (void)PG_UNLOCKED(context, pg_wait_for_jobs(PATIENCE));
    return status < 0 ? -1 : 0;
}

int pg_bound_backlog(pg_context *context) {
    const struct pg_backlog *backlog = context->backlog;
    while (backlog->is_stalled) {
        int status = pg_send_backlog(context);
        if (status ||
            (backlog->end - backlog->start < MAX_BYTES && pg_unfinished_jobs(true) < PG_MAX_JOBS))
            return status < 0 ? -1 : 0;
        if (wait_or_give_up(context) < 0)
            return -1;
    }
    return 0;
}

int pg_hold_entry(pg_context *context, const pg_entry *head, const pg_value *values,
                  unsigned duration) {
    struct pg_backlog *backlog = context->backlog;
    if (!append(context, head, values))
        return -1;
    if (head->kernel)
        head->kernel->holders++;
    if ((backlog->duration += duration) >= backlog->allowance) {
        backlog->allowance *= backlog->allowance < MAX_ALLOWANCE ? 2 : 1;
        send(context, false);
    }
    return 0;
}

int pg_send_entry(pg_context *context, const pg_entry *head, const pg_value *values) {
    struct pg_backlog *backlog = context->backlog;
    bool is_first = !backlog->has_work || send(context, false) > 0;
    if (!append(context, head, values))
        return -1;
    if (!is_first)
        return 0;
    if (send(context, false) > 0)
        return head->function ? raise_fault(backlog) : 0;
    context->entries_sent++;
    forget_entries(backlog);
    return -1;
}
