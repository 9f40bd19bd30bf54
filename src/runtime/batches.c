#include "runtime/batches.h"

#include <stdlib.h>

#include "runtime/hash.h"

/* A loop's body seldom divides the length of a batch, so its batches start at several of its
 * launches in turn. Hence a length has as many graphs as launches, or at least this many. */
enum { MIN_GRAPHS_OF_A_LENGTH = 12 };
/* A kernel takes 0.25 us longer in a graph that was made for another, and making one takes 70 us.
 */
enum { REPEATS_BEFORE_REMAKING = 2 };

typedef struct graph {
    struct graph *next;
    void *native;
    uint64_t signature;  /* a hash of its kernels and grids */
    bool is_borrowed;    /* it was made for another signature */
    int repeats;         /* of this one, since then */
    pg_entry *entries[]; /* copies of what it was last set to */
} graph;

struct pg_batches {
    graph *of_length[PG_MAX_BATCH + 1]; /* the latest used first */
};

static void free_graph(pg_context *context, graph *old, int count) {
    PG_CALL(context->device, graph_destroy, old->native);
    while (count--)
        free(old->entries[count]);
    free(old);
}

void pg_drop_batches(pg_context *context) {
    struct pg_batches *batches = context->batches;
    context->batches = NULL;
    for (int count = 0; batches && count <= PG_MAX_BATCH; count++)
        for (graph *old = batches->of_length[count], *next; old; old = next) {
            next = old->next;
            free_graph(context, old, count);
        }
    free(batches);
}

static uint64_t signature_of(pg_entry *const *entries, int count) {
    enum { BYTES = offsetof(pg_entry, size) - offsetof(pg_entry, function) };
    uint64_t signature = 0;
    for (int i = 0; i < count; i++)
        signature = 31 * signature + pg_hash(&entries[i]->function, BYTES);
    return signature;
}

/* Takes a graph off its list, or returns NULL if one should be made. */
static graph *take_graph(pg_context *context, graph **link, int count, uint64_t signature) {
    int seen = 1, most = count > MIN_GRAPHS_OF_A_LENGTH ? count : MIN_GRAPHS_OF_A_LENGTH;
    for (; *link && (*link)->signature != signature && seen < most; seen++)
        link = &(*link)->next;
    graph *taken = *link;
    if (!taken)
        return NULL;
    *link = taken->next;
    if (taken->signature != signature) {
        taken->is_borrowed = true;
        taken->repeats = 0;
    } else if (taken->is_borrowed && ++taken->repeats == REPEATS_BEFORE_REMAKING) {
        free_graph(context, taken, count);
        return NULL;
    }
    return taken;
}

static graph *make_graph(pg_context *context, int count) {
    graph *made = calloc(1, sizeof *made + (size_t)count * sizeof(pg_entry *));
    if (!made)
        return pg_fail_host_memory(), NULL;
    if (PG_CALL(context->device, graph_create, &made->native) == 0)
        return made;
    free(made);
    return NULL;
}

static int set_launch(pg_context *context, graph *own, int number, const pg_entry *entry) {
    pg_entry *copy = own->entries[number];
    if (copy && copy->size == entry->size && memcmp(copy, entry, entry->size) == 0)
        return 0;
    if ((!copy || copy->size != entry->size) && !(copy = realloc(copy, entry->size)))
        return pg_fail_host_memory();
    own->entries[number] = memcpy(copy, entry, entry->size);
    void *arguments[PG_MAX_VALUES];
    pg_entry_arguments(entry, arguments);
    return PG_CALL(context->device, graph_set, own->native, number, entry->function, &entry->grid,
                   arguments);
}

int pg_send_batch(pg_context *context, pg_entry *const *entries, int count) {
    if (!context->batches && !(context->batches = calloc(1, sizeof *context->batches)))
        return pg_fail_host_memory();
    graph **list = &context->batches->of_length[count];
    uint64_t signature = signature_of(entries, count);
    graph *own = take_graph(context, list, count, signature);
    if (!own && !(own = make_graph(context, count)))
        return -1;
    int status = 0;
    for (int i = 0; i < count && status == 0; i++)
        status = set_launch(context, own, i, entries[i]);
    if (status < 0 || PG_CALL(context->device, graph_launch, own->native) < 0) {
        free_graph(context, own, count);
        return -1;
    }
    own->signature = signature;
    own->next = *list;
    *list = own;
    context->stats.batches += count > 1;
    return 0;
}
