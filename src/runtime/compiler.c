#include "runtime/compiler.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/error.h"
#include "device/host.h"
#include "device/nvrtc_compiler.h"
#include "device/programs.h"
#include "runtime/disk_cache.h"

/* NVRTC gains little from more, and each takes memory. It recurses as deeply as a source nests. */
enum { MIN_THREADS = 2, MAX_THREADS = 12, STACK_BYTES = 32 << 20 };

struct pg_job {
    pg_job *next; /* among the unfinished, oldest first */
    int holders;
    bool awaited, has_begun;
    _Atomic bool is_done, is_cancelled;
    pg_device *device;
    pg_source source;
    pg_bytes key, image;
    pg_error_kind failure_kind;
    char *failure;  /* NULL if it succeeded, or if there was no room for the message */
    char *copies[]; /* the lists and texts that `source` and `key` point to */
};

_Atomic int pg_cross_check_architecture;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER; /* a job, or a thread */
static pg_job *unfinished;
static int threads, idle_threads;
static bool has_stopped;
static _Atomic uint64_t ended_jobs;
static _Thread_local uint64_t ended_when_watched;

static int most_threads;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }

static void take_up_after_fork(void) {
    ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    threads = idle_threads = 0;
    for (pg_job *job = unfinished; job; job = job->next)
        job->has_begun = false;
    unlock();
}

static void prepare(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) ? MAX_THREADS : CPU_COUNT(&cores);
    most_threads = count < MIN_THREADS ? MIN_THREADS : count < MAX_THREADS ? count : MAX_THREADS;
    pthread_atfork(lock, unlock, take_up_after_fork);
}

int pg_compiler_threads(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    return most_threads;
}

static void free_job(pg_job *job) {
    free(job->image.data);
    free(job->failure);
    free(job);
}

static void unlist(const pg_job *job) {
    pg_job **link = &unfinished;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
}

static pg_job *next_job(void) {
    pg_job *first_unawaited = NULL;
    int unawaited_running = 0;
    for (pg_job *job = unfinished; job && !has_stopped; job = job->next)
        if (job->has_begun)
            unawaited_running += !job->awaited;
        else if (job->awaited)
            return job;
        else if (!first_unawaited)
            first_unawaited = job;
    return unawaited_running < most_threads / 2 ? first_unawaited : NULL;
}

static int compile(const pg_job *job, pg_bytes *image) {
    pg_bytes cubin = {0};
    int architecture = job->device->is_cuda ? 0 : pg_cross_check_architecture;
    bool failed = PG_CALL(job->device, compile, &job->source, image) < 0 ||
                  (architecture && pg_nvrtc_compile(&job->source, architecture, &cubin) < 0);
    free(cubin.data);
    if (failed) {
        free(image->data);
        *image = (pg_bytes){0};
    } else if (job->key.data) {
        pg_disk_cache_write(&job->key, image);
    }
    return failed ? -1 : 0;
}

static void start_threads(void);

static void *work(void *unused) {
    lock();
    idle_threads--;
    for (pg_job *job; (job = next_job());) {
        job->has_begun = true;
        start_threads();
        unlock();
        pg_bytes image = {0};
        int status = compile(job, &image);
        lock();
        job->image = image;
        job->failure_kind = pg_last_error_kind();
        job->failure = status < 0 ? strdup(pg_last_error_message()) : NULL;
        job->is_done = true;
        unlist(job);
        if (!job->holders)
            free_job(job);
        ended_jobs++;
        pthread_cond_broadcast(&ended);
    }
    threads--;
    pthread_cond_broadcast(&ended);
    unlock();
    return unused;
}

/* Starts one if there is a job for it, and that one starts the next. Signals are left to Python's
 * threads. */
static void start_threads(void) {
    if (idle_threads || threads == most_threads || !next_job())
        return;
    sigset_t all;
    sigfillset(&all);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, work, NULL) == 0)
        threads++, idle_threads++;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A list ended by NULL takes so many pointers, and its texts so many bytes. */
static void measure_list(const char *const *list, size_t *pointers, size_t *bytes) {
    for (++*pointers; *list; list++, ++*pointers)
        *bytes += strlen(*list) + 1;
}

static const char *const *copy_list(const char *const *list, char ***pointers, char **bytes) {
    char **copy = *pointers;
    for (; *list; list++) {
        *(*pointers)++ = *bytes;
        *bytes = stpcpy(*bytes, *list) + 1;
    }
    *(*pointers)++ = NULL;
    return (const char *const *)copy;
}

static pg_job *new_job(pg_device *device, const pg_source *source, const pg_bytes *key) {
    const char *const text[] = {source->text, NULL};
    const char *const *environment = pg_environment();
    size_t pointer_count = 0, byte_count = key ? key->size : 0;
    measure_list(text, &pointer_count, &byte_count);
    measure_list(source->options, &pointer_count, &byte_count);
    measure_list(source->kernels, &pointer_count, &byte_count);
    measure_list(environment, &pointer_count, &byte_count);
    pg_job *job = calloc(1, sizeof *job + pointer_count * sizeof(char *) + byte_count);
    if (!job)
        return pg_fail_host_memory(), NULL;
    char **pointers = job->copies, *bytes = (char *)(pointers + pointer_count);
    job->device = device;
    job->source.is_cancelled = &job->is_cancelled;
    job->source.text = *copy_list(text, &pointers, &bytes);
    job->source.options = copy_list(source->options, &pointers, &bytes);
    job->source.kernels = copy_list(source->kernels, &pointers, &bytes);
    job->source.environment = copy_list(environment, &pointers, &bytes);
    if (key)
        job->key = (pg_bytes){memcpy(bytes, key->data, key->size), key->size};
    return job;
}

static bool has_key(const pg_job *job, const pg_bytes *key) {
    return key && !job->is_cancelled && job->key.size == key->size &&
           memcmp(job->key.data, key->data, key->size) == 0;
}

pg_job *pg_job_start(pg_device *device, const pg_source *source, const pg_bytes *key,
                     bool awaited) {
    pg_compiler_threads();
    lock();
    pg_job **link = &unfinished;
    while (*link && !has_key(*link, key))
        link = &(*link)->next;
    pg_job *job = *link ? *link : (*link = new_job(device, source, key));
    if (job) {
        job->holders++;
        job->awaited |= awaited;
        start_threads();
    }
    bool is_stranded = job && !threads;
    unlock();
    if (!is_stranded)
        return job;
    pg_job_release(job);
    pg_fail(PG_MEMORY_ERROR, "cannot start a thread to compile with; free some memory, or raise "
                             "the limit on processes (ulimit -u)");
    return NULL;
}

void pg_job_hurry(pg_job *job) {
    lock();
    job->awaited = true;
    start_threads();
    unlock();
}

bool pg_job_is_done(const pg_job *job) { return job->is_done; }

const pg_bytes *pg_job_image(const pg_job *job) {
    if (job->image.data)
        return &job->image;
    if (job->failure)
        pg_fail(job->failure_kind, "%s", job->failure);
    else
        pg_fail_host_memory();
    return NULL;
}

void pg_job_release(pg_job *job) {
    if (!job)
        return;
    lock();
    job->is_cancelled |= !--job->holders;
    if (!job->holders && (job->is_done || !job->has_begun)) {
        if (!job->is_done)
            unlist(job);
        free_job(job);
    }
    unlock();
}

int pg_unfinished_jobs(bool awaited) {
    int count = 0;
    lock();
    for (const pg_job *job = unfinished; job; job = job->next)
        count += job->awaited || !awaited;
    unlock();
    return count;
}

void pg_watch_jobs(void) { ended_when_watched = ended_jobs; }

bool pg_wait_for_jobs(double seconds) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    int64_t nanoseconds = end.tv_nsec + (int64_t)(1e9 * seconds);
    end = (struct timespec){end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    void *paused = pg_host.pause();
    lock();
    start_threads(); /* as after a fork */
    while (ended_jobs == ended_when_watched && pthread_cond_timedwait(&ended, &mutex, &end) == 0)
        continue;
    bool has_ended = ended_jobs != ended_when_watched;
    unlock();
    pg_host.resume(paused);
    return has_ended;
}

void pg_stop_compiling(void) {
    lock();
    has_stopped = true;
    for (pg_job *job = unfinished; job; job = job->next)
        job->is_cancelled |= job->awaited;
    while (threads)
        pthread_cond_wait(&ended, &mutex);
    unlock();
}
