#include "runtime/kernel_cache.h"

#include <inttypes.h>
#include <stdlib.h>

#include "device/clock.h"
#include "device/nvrtc_compiler.h"
#include "runtime/disk_cache.h"
#include "runtime/hash.h"
#include "runtime/pool.h"
#include "runtime/trace.h"

enum { BUCKETS = PG_MAX_CACHED_KERNELS };

typedef struct entry {
    struct entry *next;
    const pg_kernel_family *family;
    void *module, *function; /* NULL until compiled */
    unsigned requests;       /* so far, while it has no function */
    size_t key_size;
    char key[];
} entry;

struct pg_kernel_cache {
    entry *buckets[BUCKETS];
    int count;
};

static int cross_check_architecture;

void pg_cross_check_with_nvrtc(int architecture) { cross_check_architecture = architecture; }

struct pg_kernel_cache *pg_kernel_cache_new(void) {
    struct pg_kernel_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        pg_fail_host_memory();
    return cache;
}

/* Whether only blanks and a '#' stand before this word on its line. */
static bool is_directive(const char *text, const char *word) {
    const char *line = word;
    while (line > text && strchr(" \t#", line[-1]))
        line--;
    return (line == text || line[-1] == '\n') && memchr(line, '#', (size_t)(word - line));
}

/* Adds a hash of each embedded file that the text includes, directly or not. Returns false if it
 * includes any other file, whose changes the key could not follow. */
static bool write_includes(FILE *key, const char *text, bool *seen) {
    for (const char *at = text; (at = strstr(at, "include"));) {
        const char *word = at;
        at += strlen("include");
        at += strspn(at, " \t");
        if (*at != '"' && *at != '<') {
            if (is_directive(text, word)) /* the name is in a macro, or after a comment */
                return false;
            continue;
        }
        size_t length = strcspn(++at, "\">");
        int file = 0;
        while (file < pg_kernel_file_count &&
               (strncmp(pg_kernel_file_names[file], at, length) != 0 ||
                pg_kernel_file_names[file][length]))
            file++;
        if (file == pg_kernel_file_count)
            return false;
        if (seen[file])
            continue;
        seen[file] = true;
        const char *included = pg_kernel_file_texts[file];
        fprintf(key, "%" PRIx64 " ", pg_hash(included, strlen(included)));
        if (!write_includes(key, included, seen))
            return false;
    }
    return true;
}

/* Returns whether the key covers all that the image depends on, or -1. */
static int write_disk_key(const pg_device *device, const pg_source *source, pg_bytes *key) {
    FILE *out = open_memstream(&key->data, &key->size);
    if (!out)
        return pg_fail_host_memory();
    bool seen[pg_kernel_file_count];
    memset(seen, 0, sizeof seen);
    bool complete = write_includes(out, device->is_cuda ? "" : PG_CPU_PRELUDE, seen) &&
                    write_includes(out, source->text, seen);
    fprintf(out, "%s %d%c", device->target, cross_check_architecture, 0);
    for (const char *const *option = source->options; *option; option++) {
        complete &= strncmp(*option, "-I", 2) != 0 && !strstr(*option, "include");
        fprintf(out, "%s%c", *option, 0);
    }
    for (const char *const *name = source->kernels; *name; name++)
        fprintf(out, "%s%c", *name, 0);
    fprintf(out, "%s%c", source->text, 0);
    return fclose(out) ? pg_fail_host_memory() : complete;
}

static int compile(pg_context *context, const pg_source *source, pg_bytes *image) {
    double start = pg_seconds();
    int status = PG_CALL(context->device, compile, source, image);
    if (status == 0 && cross_check_architecture && !context->device->is_cuda) {
        pg_bytes cubin = {0};
        status = pg_nvrtc_compile(source, cross_check_architecture, &cubin);
        free(cubin.data);
    }
    context->stats.compiles++;
    context->compile_seconds += pg_seconds() - start;
    return status;
}

static int load(pg_context *context, const pg_bytes *image, void **module) {
    return module ? PG_NEEDING_ROOM(context, module_load, image, module) : 0;
}

/* An image may be whole and still not load, as when machines share a home folder. */
static bool load_from_disk(pg_context *context, const pg_bytes *key, void **module,
                           pg_bytes *image) {
    bool loaded = pg_disk_cache_read(key, image) && load(context, image, module) == 0;
    if (!loaded) {
        free(image->data);
        *image = (pg_bytes){0};
    }
    context->stats.disk_hits += loaded;
    return loaded;
}

/* `key` is NULL for a source that cannot be cached. */
static int compile_and_load(pg_context *context, const pg_source *source, const pg_bytes *key,
                            void **module, pg_bytes *image) {
    if (compile(context, source, image) < 0 || load(context, image, module) < 0)
        return -1;
    if (key)
        pg_disk_cache_write(key, image);
    return 1;
}

/* Returns 1 with the module, 0 if that would take a compile that is not allowed, or -1. */
static int build(pg_context *context, const pg_source *source, bool may_compile, void **module,
                 pg_bytes *kept_image) {
    pg_bytes key = {0}, image = {0};
    void *paused = pg_host.pause();
    int cacheable = write_disk_key(context->device, source, &key);
    int status = cacheable > 0 ? load_from_disk(context, &key, module, &image) : cacheable;
    if (status == 0 && may_compile)
        status = compile_and_load(context, source, cacheable ? &key : NULL, module, &image);
    pg_host.resume(paused);
    free(key.data);
    if (status > 0 && kept_image)
        *kept_image = image;
    else
        free(image.data);
    return status;
}

int pg_module_build(pg_context *context, const pg_source *source, void **module, pg_bytes *image) {
    return build(context, source, true, module, image) < 0 ? -1 : 0;
}

/* The caller frees it. */
static char *source_of(const pg_kernel_family *family, const void *key) {
    pg_bytes text = {0};
    FILE *out = open_memstream(&text.data, &text.size);
    if (out)
        family->write_source(out, key);
    if (out && fclose(out) == 0)
        return text.data;
    free(text.data);
    pg_fail_host_memory();
    return NULL;
}

static int build_entry(pg_context *context, entry *wanted, const void *key, bool may_compile) {
    /* Contraction would make a fused a * b + c differ from its two separate steps. */
    static const char *const options[] = {"--std=c++17",     "--fmad=false", "--minimal",
                                          "-default-device", "-w",           NULL};
    const char *const kernels[] = {wanted->family->name, NULL};
    char *text = source_of(wanted->family, key);
    if (!text)
        return -1;
    int status = wanted->module ? 1
                                : build(context, &(pg_source){text, options, kernels}, may_compile,
                                        &wanted->module, NULL);
    free(text);
    if (status > 0 && PG_NEEDING_ROOM(context, module_function, wanted->module, kernels[0],
                                      &wanted->function) < 0)
        return -1;
    return status;
}

static int empty_table(pg_context *context) {
    struct pg_kernel_cache *cache = context->kernels;
    void *paused = pg_host.pause();
    int status = pg_drain(context->device); /* some may be running */
    for (int i = 0; status == 0 && i < BUCKETS; i++)
        while (cache->buckets[i]) {
            entry *old = cache->buckets[i];
            cache->buckets[i] = old->next;
            if (old->module)
                PG_CALL(context->device, module_unload, old->module);
            free(old);
            cache->count--;
        }
    pg_host.resume(paused);
    return status;
}

int pg_kernel_if_recurring(pg_context *context, const pg_kernel_family *family, const void *key,
                           size_t key_size, unsigned min_repeats, void **function) {
    struct pg_kernel_cache *cache = context->kernels;
    entry **bucket = &cache->buckets[pg_hash(key, key_size) % BUCKETS], *found = *bucket;
    while (found && (found->family != family || found->key_size != key_size ||
                     memcmp(found->key, key, key_size) != 0))
        found = found->next;
    if (!found) {
        if (cache->count == PG_MAX_CACHED_KERNELS && empty_table(context) < 0)
            return -1;
        if (!(found = malloc(sizeof *found + key_size)))
            return pg_fail_host_memory();
        *found = (entry){.next = *bucket, .family = family, .key_size = key_size};
        memcpy(found->key, key, key_size);
        *bucket = found;
        cache->count++;
    }
    int status =
        found->function ? 1 : build_entry(context, found, key, found->requests++ >= min_repeats);
    *function = found->function;
    if (context->trace && status > 0) {
        char *text = source_of(family, key);
        pg_trace_describe(context, family->name, text);
        free(text);
    }
    return status;
}

void *pg_kernel(pg_context *context, const pg_kernel_family *family, const void *key,
                size_t key_size) {
    void *function = NULL;
    return pg_kernel_if_recurring(context, family, key, key_size, 0, &function) > 0 ? function
                                                                                    : NULL;
}
