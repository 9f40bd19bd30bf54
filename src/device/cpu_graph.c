/* The cpu device's graphs. As on a GPU, a launch keeps a copy of its arguments until it is set
 * again, so the same mistakes show on both. */
#include <stdlib.h>
#include <string.h>

#include "device/counting.h"
#include "device/cpu.h"
#include "device/error.h"

typedef struct {
    const pg_cpu_kernel *kernel;
    pg_grid grid;
    void **arguments; /* followed by their values */
} node;

int pg_cpu_graph_create(pg_device *device, void **graph) {
    (void)device;
    return (*graph = calloc(PG_MAX_GRAPH_LAUNCHES, sizeof(node))) ? 0 : pg_fail_host_memory();
}

void pg_cpu_graph_destroy(pg_device *device, void *graph) {
    (void)device;
    for (int i = 0; i < PG_MAX_GRAPH_LAUNCHES; i++)
        free(((node *)graph)[i].arguments);
    free(graph);
}

int pg_cpu_graph_set(pg_device *device, void *graph, int number, void *function,
                     const pg_grid *grid, void **arguments) {
    (void)device;
    const pg_cpu_kernel *kernel = function;
    size_t place = pg_round_up((size_t)kernel->parameter_count * sizeof(void *), PG_WORD_BYTES);
    size_t size = place;
    for (int i = 0; i < kernel->parameter_count; i++)
        size += pg_round_up(kernel->parameter_sizes[i], PG_WORD_BYTES);
    void **copies = malloc(size);
    if (!copies)
        return pg_fail_host_memory();
    for (int i = 0; i < kernel->parameter_count; i++) {
        copies[i] = memcpy((char *)copies + place, arguments[i], kernel->parameter_sizes[i]);
        place += pg_round_up(kernel->parameter_sizes[i], PG_WORD_BYTES);
    }
    node *changed = (node *)graph + number;
    free(changed->arguments);
    *changed = (node){kernel, *grid, copies};
    return 0;
}

int pg_cpu_graph_launch(pg_device *device, void *graph) {
    (void)device;
    const node *nodes = graph;
    /* A graph must run whole or not at all, even if a kernel faults. Only stacks can be lacking. */
    for (const node *n = nodes; n < nodes + PG_MAX_GRAPH_LAUNCHES; n++)
        if (pg_cpu_reserve_stacks(n->grid.block[0] * n->grid.block[1] * n->grid.block[2]) < 0)
            return -1;
    int status = 0;
    for (int i = 0; i < PG_MAX_GRAPH_LAUNCHES && nodes[i].kernel; i++)
        status |= pg_cpu_launch(nodes[i].kernel, &nodes[i].grid, nodes[i].arguments);
    return status;
}
