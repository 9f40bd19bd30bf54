#include "runtime/kernel_cache.h"

#include <stdlib.h>

#include "runtime/hash.h"
#include "runtime/pool.h"
#include "runtime/trace.h"

enum { BUCKETS = 8192 };

int pg_max_kernels = BUCKETS;

struct pg_kernel_cache {
    pg_kernel *buckets[BUCKETS];
    int count;
    uint64_t misses;
    unsigned failures; /* that pg_kernel_check has reported */
};

struct pg_kernel_cache *pg_kernel_cache_new(void) {
    struct pg_kernel_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        pg_fail_host_memory();
    return cache;
}

/* Drops the entries that nobody holds: all, or only those that were never compiled. */
static void drop_entries(pg_context *context, bool all) {
    struct pg_kernel_cache *cache = context->kernels;
    void *paused = pg_host.pause();
    for (int i = 0; i < BUCKETS; i++)
        for (pg_kernel **link = &cache->buckets[i], *old; (old = *link);) {
            if (old->holders || (!all && (old->module || old->job))) {
                link = &old->next;
                continue;
            }
            *link = old->next;
            if (old->module)
                PG_CALL(context->device, module_unload, old->module);
            pg_job_release(old->job);
            free(old);
            cache->count--;
        }
    pg_host.resume(paused);
}

/* Tapes that never recur fill the table too, and must not cost the others their kernels. */
static int thin_table(pg_context *context) {
    drop_entries(context, false);
    if (context->kernels->count <= pg_max_kernels / 4 * 3)
        return 0;
    if (pg_drain(context->device) < 0) /* some may be running */
        return -1;
    drop_entries(context, true);
    return 0;
}

pg_kernel *pg_kernel_entry(pg_context *context, const pg_kernel_family *family, const void *key,
                           size_t key_size) {
    struct pg_kernel_cache *cache = context->kernels;
    pg_kernel **bucket = &cache->buckets[pg_hash(key, key_size) % BUCKETS], *kernel;
    for (kernel = *bucket; kernel; kernel = kernel->next)
        if (kernel->family == family && kernel->key_size == key_size &&
            memcmp(kernel->key, key, key_size) == 0)
            return kernel;
    if (cache->count >= pg_max_kernels && thin_table(context) < 0)
        return NULL;
    if (!(kernel = malloc(sizeof *kernel + key_size)))
        return pg_fail_host_memory(), NULL;
    *kernel = (pg_kernel){.next = *bucket, .family = family, .key_size = key_size};
    memcpy(kernel->key, key, key_size);
    cache->count++;
    return *bucket = kernel;
}

/* A kernel's source, and what that points to. The caller frees the text. */
typedef struct {
    pg_source source;
    const char *names[2];
    pg_bytes text;
} written_source;

static int write_source(written_source *written, const pg_kernel *kernel) {
    /* Contraction would make a fused a * b + c differ from its two separate steps. */
    static const char *const options[] = {"--std=c++17",     "--fmad=false", "--minimal",
                                          "-default-device", "-w",           NULL};
    *written = (written_source){
        {.options = options, .kernels = written->names}, {kernel->family->name}, {0}};
    FILE *out = open_memstream(&written->text.data, &written->text.size);
    if (out)
        kernel->family->write_source(out, kernel->key);
    if (!out || fclose(out))
        return pg_fail_host_memory();
    written->source.text = written->text.data;
    return 0;
}

static int find_function(pg_context *context, pg_kernel *kernel) {
    const pg_kernel_family *family = kernel->family;
    void *function;
    if (PG_NEEDING_ROOM(context, module_function, kernel->module, family->name, &function) < 0 ||
        (kernel->shared_bytes &&
         PG_CALL(context->device, function_attribute, function, PG_FUNCTION_MAX_DYNAMIC_SHARED,
                 true, &kernel->shared_bytes) < 0))
        return -1;
    kernel->function = function;
    return 0;
}

void pg_kernel_seek_on_disk(pg_context *context, pg_kernel *kernel) {
    if (kernel->was_sought_on_disk || kernel->module)
        return;
    kernel->was_sought_on_disk = true;
    written_source written;
    if (write_source(&written, kernel) == 0 &&
        pg_module_from_disk(context, &written.source, &kernel->module, NULL))
        find_function(context, kernel); /* pg_kernel_check tries again */
    free(written.text.data);
}

int pg_kernel_order(pg_context *context, pg_kernel *kernel, bool awaited) {
    pg_kernel_seek_on_disk(context, kernel);
    if (kernel->job && awaited)
        pg_job_hurry(kernel->job);
    if (kernel->job || kernel->module)
        return 0;
    written_source written;
    if (write_source(&written, kernel) == 0)
        kernel->job = pg_module_order(context, &written.source, awaited);
    kernel->failures_at_order = context->kernels->failures;
    free(written.text.data);
    return kernel->job ? 0 : -1;
}

/* Returns 1, 0 if there is nothing to load yet, or -1. */
static int load(pg_context *context, pg_kernel *kernel) {
    if (!kernel->module) {
        if (!kernel->job || !pg_job_is_done(kernel->job))
            return 0;
        const pg_bytes *image = pg_job_image(kernel->job);
        if (!image || pg_module_load(context, image, &kernel->module) < 0)
            return -1;
        pg_job_release(kernel->job);
        kernel->job = NULL;
    }
    return find_function(context, kernel) < 0 ? -1 : 1;
}

bool pg_kernel_is_ready(pg_context *context, pg_kernel *kernel) {
    return kernel->function || load(context, kernel) > 0;
}

int pg_kernel_check(pg_context *context, pg_kernel *kernel) {
    if (kernel->function)
        return 1;
    int status = pg_kernel_order(context, kernel, true) < 0 ? -1 : load(context, kernel);
    if (status >= 0)
        return status;
    /* Compiles ordered together tend to fail together. A program that has heard of one since this
     * was ordered may have cured the cause. */
    bool is_outdated = kernel->job && !pg_job_image(kernel->job) &&
                       kernel->failures_at_order != context->kernels->failures;
    pg_job_release(kernel->job);
    kernel->job = NULL;
    kernel->was_sought_on_disk = false; /* where an image is if it only found no room */
    if (is_outdated || pg_last_error_kind() == PG_NOT_READY)
        return pg_kernel_check(context, kernel);
    context->kernels->failures++;
    return -1;
}

void pg_kernel_note_miss(pg_context *context, pg_kernel *kernel) {
    kernel->misses++;
    kernel->latest_miss = ++context->kernels->misses;
}

int pg_order_missed_kernels(pg_context *context) {
    enum { RECENT_MISSES = 64 };
    struct pg_kernel_cache *cache = context->kernels;
    for (int i = 0; i < BUCKETS; i++)
        for (pg_kernel *kernel = cache->buckets[i]; kernel; kernel = kernel->next)
            if (kernel->misses && kernel->latest_miss + RECENT_MISSES > cache->misses &&
                pg_kernel_order(context, kernel, true) < 0)
                return -1;
    return 0;
}

void pg_kernel_describe(pg_context *context, const pg_kernel *kernel) {
    written_source written;
    write_source(&written, kernel);
    pg_trace_describe(context, kernel->family->name, written.source.text);
    free(written.text.data);
}

pg_kernel *pg_kernel_for(pg_context *context, const pg_kernel_family *family, const void *key,
                         size_t key_size) {
    pg_kernel *kernel = pg_kernel_entry(context, family, key, key_size);
    if (!kernel || (!kernel->function && pg_kernel_order(context, kernel, true) < 0))
        return NULL;
    if (context->trace)
        pg_kernel_describe(context, kernel);
    return kernel;
}
