#include "runtime/modules.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/disk_cache.h"
#include "runtime/hash.h"
#include "runtime/pool.h"

static const char STAMP[] = "-DPG_TOOLKIT_STAMP=";

/* Whether only blanks and a '#' stand before this word on its line. */
static bool is_directive(const char *text, const char *word) {
    const char *line = word;
    while (line > text && strchr(" \t#", line[-1]))
        line--;
    return (line == text || line[-1] == '\n') && memchr(line, '#', (size_t)(word - line));
}

/* Adds a hash of each embedded file that the text includes, directly or not. Returns false if it
 * includes any other file, whose changes the key could not follow, unless an option `is_stamped`.
 */
static bool write_includes(FILE *key, const char *text, bool is_stamped, bool *seen) {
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
        if (file == pg_kernel_file_count && !is_stamped)
            return false;
        if (file == pg_kernel_file_count || seen[file])
            continue;
        seen[file] = true;
        const char *included = pg_kernel_file_texts[file];
        fprintf(key, "%" PRIx64 " ", pg_hash(included, strlen(included)));
        if (!write_includes(key, included, is_stamped, seen))
            return false;
    }
    return true;
}

/* The caller frees the key. Returns whether it covers all that the image depends on, or -1. */
static int write_disk_key(const pg_device *device, const pg_source *source, pg_bytes *key) {
    FILE *out = open_memstream(&key->data, &key->size);
    if (!out)
        return pg_fail_host_memory();
    bool seen[pg_kernel_file_count];
    memset(seen, 0, sizeof seen);
    /* pygpu/_kernels/headers.py adds this option if all other files are the toolkit's. Its value
     * changes when they do. */
    bool is_stamped = false;
    for (const char *const *option = source->options; *option; option++)
        is_stamped |= strncmp(*option, STAMP, strlen(STAMP)) == 0;
    bool complete = write_includes(out, device->is_cuda ? "" : PG_CPU_PRELUDE, false, seen) &&
                    write_includes(out, source->text, is_stamped, seen);
    fprintf(out, "%s %d%c", device->target, pg_cross_check_architecture, 0);
    for (const char *const *option = source->options; *option; option++) {
        complete &= is_stamped || (strncmp(*option, "-I", 2) != 0 && !strstr(*option, "include"));
        fprintf(out, "%s%c", *option, 0);
    }
    for (const char *const *name = source->kernels; *name; name++)
        fprintf(out, "%s%c", *name, 0);
    fprintf(out, "%s%c", source->text, 0);
    return fclose(out) ? pg_fail_host_memory() : complete;
}

int pg_module_load(pg_context *context, const pg_bytes *image, void **module) {
    return PG_NEEDING_ROOM(context, module_load, image, module);
}

bool pg_module_from_disk(pg_context *context, const pg_source *source, void **module,
                         pg_bytes *kept_image) {
    pg_bytes key = {0}, image = {0};
    void *paused = pg_host.pause();
    /* An image may be whole and still not load, as when machines share a home folder. */
    bool found = write_disk_key(context->device, source, &key) > 0 &&
                 pg_disk_cache_read(&key, &image) &&
                 (!module || pg_module_load(context, &image, module) == 0);
    pg_host.resume(paused);
    context->stats.disk_hits += found;
    free(key.data);
    if (found && kept_image)
        *kept_image = image;
    else
        free(image.data);
    return found;
}

pg_job *pg_module_order(pg_context *context, const pg_source *source, bool awaited) {
    pg_bytes key = {0};
    int cacheable = write_disk_key(context->device, source, &key);
    pg_job *job = cacheable < 0
                      ? NULL
                      : pg_job_start(context->device, source, cacheable ? &key : NULL, awaited);
    context->stats.compiles += job != NULL;
    free(key.data);
    return job;
}
