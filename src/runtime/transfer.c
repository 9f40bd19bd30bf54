/* The driver copies pageable memory on one thread, several times slower than the bus, and pinning
 * the user's memory costs more than the copy. So large copies are cut into pieces that a team of
 * copiers pass through small pinned buffers, each overlapping its memcpy with its previous DMA. */
#include "runtime/transfer.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/backlog.h"
#include "runtime/pool.h"
#include "runtime/staging.h"

enum {
    MAX_COPIERS = 16,
    /* Larger pieces take fewer driver calls, but pinning their buffers costs as much as thirty
     * copies. So they grow past FIRST_PIECE only with the traffic that the process has had:
     * to 1 MiB after 512 MiB, and to 4 MiB after 2 GiB. */
    TRAFFIC_PER_PIECE_BYTE = 512,
    MAX_PIECE = 4 << 20,
    FIRST_PIECE = 512 << 10,
    MIN_PIECE = 128 << 10,
    MIN_FOR_TEAM = PG_MAX_STAGED_UPLOAD,
    BYTES_PER_COPIER = 1 << 20,
};

typedef struct {
    struct pg_copiers *team;
    char *buffers;                 /* two pieces */
    size_t capacity;               /* of each */
    void *stream, *buffer_free[2]; /* the events say that the DMA on a buffer has ended */
    pthread_cond_t wake;
    bool has_work;
} copier;

/* The calling thread is the first copier; the others sleep between jobs. */
struct pg_copiers {
    pg_device *device;
    copier members[MAX_COPIERS];
    int count, limit, working;
    size_t traffic;
    pthread_mutex_t mutex;
    pthread_cond_t finished;
    struct {
        char *host;
        pg_address device;
        size_t size, piece;
        bool upward;
    } job;
    atomic_size_t next_offset;
    bool failed;
    pg_error_kind failure_kind;
    char failure[512];
    pg_staging staging; /* for the uploads that are too small for the team */
};

typedef struct {
    size_t offset, size;
} piece;

static piece claim_piece(struct pg_copiers *team) {
    size_t offset = atomic_fetch_add(&team->next_offset, team->job.piece);
    size_t left = offset < team->job.size ? team->job.size - offset : 0;
    return (piece){offset, left < team->job.piece ? left : team->job.piece};
}

static char *buffer_of(copier *self, int side) {
    return self->buffers + (size_t)side * self->capacity;
}

static int start_dma(copier *self, int side, piece part) {
    struct pg_copiers *team = self->team;
    pg_address buffer = (pg_address)buffer_of(self, side), device = team->job.device + part.offset;
    if (PG_CALL(team->device, copy, team->job.upward ? device : buffer,
                team->job.upward ? buffer : device, part.size, self->stream) < 0)
        return -1;
    return PG_CALL(team->device, event_record, self->buffer_free[side], self->stream);
}

static int copy_up(copier *self) {
    struct pg_copiers *team = self->team;
    piece part;
    for (int side = 0; (part = claim_piece(team)).size; side ^= 1) {
        if (PG_CALL(team->device, event_synchronize, self->buffer_free[side]) < 0)
            return -1;
        memcpy(buffer_of(self, side), team->job.host + part.offset, part.size);
        if (start_dma(self, side, part) < 0)
            return -1;
    }
    return 0;
}

static int copy_down(copier *self) {
    struct pg_copiers *team = self->team;
    piece arriving = {0};
    for (int side = 0;; side ^= 1) {
        piece next = claim_piece(team);
        if (next.size && start_dma(self, side, next) < 0)
            return -1;
        if (arriving.size) {
            if (PG_CALL(team->device, event_synchronize, self->buffer_free[!side]) < 0)
                return -1;
            memcpy(team->job.host + arriving.offset, buffer_of(self, !side), arriving.size);
        }
        if (!next.size)
            return 0;
        arriving = next;
    }
}

/* Called and left with the team's mutex held. */
static void do_share(copier *self) {
    struct pg_copiers *team = self->team;
    pthread_mutex_unlock(&team->mutex);
    int status = team->job.upward ? copy_up(self) : copy_down(self);
    pthread_mutex_lock(&team->mutex);
    if (status < 0) { /* errors are recorded per thread, so pass it to the caller's */
        team->failed = true;
        team->failure_kind = pg_last_error_kind();
        snprintf(team->failure, sizeof team->failure, "%s", pg_last_error_message());
    }
    self->has_work = false;
    if (--team->working == 0)
        pthread_cond_signal(&team->finished);
}

static void *copier_main(void *argument) {
    copier *self = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_mutex_lock(&self->team->mutex);
    for (;;)
        if (self->has_work)
            do_share(self);
        else
            pthread_cond_wait(&self->wake, &self->team->mutex);
    return NULL;
}

/* What a failed attempt has made stays in the member, for the next attempt. */
static int add_copier(struct pg_copiers *team) {
    copier *self = &team->members[team->count];
    pg_device *device = team->device;
    self->team = team;
    if (!self->stream && PG_CALL(device, stream_create, &self->stream) < 0)
        return -1;
    for (int side = 0; side < 2; side++)
        if (!self->buffer_free[side] &&
            PG_CALL(device, event_create, false, &self->buffer_free[side]) < 0)
            return -1;
    pthread_cond_init(&self->wake, NULL);
    pthread_t thread;
    if (team->count > 0 &&
        (pthread_create(&thread, NULL, copier_main, self) || pthread_detach(thread)))
        return pg_fail_host_memory();
    team->count++;
    return 0;
}

static int grow_buffers(copier *self, size_t capacity) {
    pg_device *device = self->team->device;
    void *larger;
    if (PG_CALL(device, stream_synchronize, self->stream) < 0 ||
        PG_CALL(device, allocate_pinned, 2 * capacity, &larger) < 0)
        return -1;
    if (self->buffers)
        PG_CALL(device, release_pinned, self->buffers);
    self->buffers = larger;
    self->capacity = capacity;
    return 0;
}

static struct pg_copiers *team_of(pg_context *context) {
    if (context->copiers)
        return context->copiers;
    struct pg_copiers *team = calloc(1, sizeof *team);
    if (!team) {
        pg_fail_host_memory();
        return NULL;
    }
    cpu_set_t cores;
    int available = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    team->limit = available < MAX_COPIERS ? available : MAX_COPIERS;
    team->device = context->device;
    pthread_mutex_init(&team->mutex, NULL);
    pthread_cond_init(&team->finished, NULL);
    return context->copiers = team;
}

static int copy_by_team(pg_context *context, char *host, pg_address device, size_t size,
                        bool upward) {
    struct pg_copiers *team = team_of(context);
    if (!team)
        return -1;
    int64_t worthwhile = pg_divide_up(size, BYTES_PER_COPIER);
    int wanted = worthwhile < team->limit ? (int)worthwhile : team->limit;
    while (team->count < wanted)
        if (add_copier(team) < 0 && (!pg_make_room(context) || add_copier(team) < 0))
            return -1;
    team->traffic += size;
    size_t piece_size = MAX_PIECE;
    while (piece_size > MIN_PIECE &&
           (piece_size * 2 * (size_t)wanted > size ||
            (piece_size > FIRST_PIECE && piece_size * TRAFFIC_PER_PIECE_BYTE > team->traffic)))
        piece_size /= 2;
    for (int i = 0; i < wanted; i++)
        if (team->members[i].capacity < piece_size &&
            grow_buffers(&team->members[i], piece_size) < 0)
            return -1;

    pthread_mutex_lock(&team->mutex);
    team->job.host = host;
    team->job.device = device;
    team->job.size = size;
    team->job.upward = upward;
    team->job.piece = piece_size;
    team->next_offset = 0;
    team->failed = false;
    team->working = wanted;
    for (int i = 1; i < wanted; i++) {
        team->members[i].has_work = true;
        pthread_cond_signal(&team->members[i].wake);
    }
    do_share(&team->members[0]);
    while (team->working)
        pthread_cond_wait(&team->finished, &team->mutex);
    pthread_mutex_unlock(&team->mutex);
    return team->failed ? pg_fail(team->failure_kind, "%s", team->failure) : 0;
}

static int upload(pg_context *context, pg_address device, const void *host, size_t size) {
    pg_device *target = context->device;
    bool pinned = PG_CALL(target, is_pinned, host);
    if (!pinned && size < MIN_FOR_TEAM) {
        struct pg_copiers *team = team_of(context);
        return team ? pg_upload_staged(context, &team->staging, device, host, size) : -1;
    }
    if (pg_catch_up(context) < 0)
        return -1;
    /* Earlier work may still be writing pinned memory, so it is read in the stream's order. */
    if (pinned || !target->is_cuda)
        return PG_CALL(target, copy, device, (pg_address)host, size, NULL) < 0
                   ? -1
                   : PG_CALL(target, stream_synchronize, NULL);
    /* The copiers' streams are not otherwise ordered against the user's. */
    if (pg_join_streams(context) < 0 || copy_by_team(context, (char *)host, device, size, true) < 0)
        return -1;
    return pg_join_streams(context);
}

int pg_upload(pg_context *context, pg_address device, const void *host, size_t size) {
    void *paused = pg_host.pause();
    int status = upload(context, device, host, size);
    pg_host.resume(paused);
    context->stats.uploads += status == 0;
    return status;
}

int pg_download(pg_context *context, void *host, pg_address device, size_t size) {
    pg_device *source = context->device;
    pg_stream *stream = &context->default_stream;
    if (pg_catch_up(context) < 0)
        return -1;
    context->stats.downloads++;
    void *paused = pg_host.pause();
    int status = -1;
    if (size <= PG_READBACK_BYTES) {
        char *readback = context->mapped->readback;
        if (PG_CALL(source, copy, (pg_address)readback, device, size, NULL) == 0 &&
            (status = pg_wait(context, stream)) == 0)
            memcpy(host, readback, size);
    } else if (pg_wait(context, stream) == 0) {
        if (source->is_cuda && size >= MIN_FOR_TEAM && !PG_CALL(source, is_pinned, host))
            status = copy_by_team(context, host, device, size, false);
        else if (PG_CALL(source, copy, (pg_address)host, device, size, NULL) == 0)
            status = pg_wait(context, stream);
    }
    pg_host.resume(paused);
    return status;
}
