/* The parts of the cpu device. */
#ifndef PG_CPU_H
#define PG_CPU_H

#include <stdio.h>

#include "device/device.h"
#include "pg/abi/cpu.h"

/* The system's C++ compiler: $CXX, or c++. */
const char *pg_cpu_compiler(const char *const *environment);
/* Writes CUDA C++ as C++ for kernels/pg/cpu/cpu.h. Finding the kernels takes preprocessed text. */
void pg_cpu_rewrite(FILE *out, const char *text, bool enlist_kernels);
/* Writes a preprocessed source so that a warp's lanes take turns at its volatile arrays. */
void pg_cpu_keep_in_step(FILE *out, const char *text);
/* Builds a shared object that exports a pg_cpu_kernel named pg_cpu_NAME for each kernel that the
 * source names. If it names none, all are enlisted: on loading, each links itself into the list
 * pg_enlisted_kernels. */
int pg_cpu_compile(const pg_source *source, pg_bytes *image);
int pg_cpu_load(const pg_bytes *image, void **module);
/* Whether blocks and threads run in a shuffled order, which exposes races. */
extern bool pg_cpu_shuffles;
/* Runs every thread of the grid before it returns. One launch runs at a time. */
int pg_cpu_launch(const pg_cpu_kernel *kernel, const pg_grid *grid, void **arguments);
/* So that a block of up to so many threads cannot fail for lack of memory. */
int pg_cpu_reserve_stacks(unsigned threads);

/* cpu_graph.c: the backend's calls of these names. */
int pg_cpu_graph_create(pg_device *, void **graph);
void pg_cpu_graph_destroy(pg_device *, void *graph);
int pg_cpu_graph_set(pg_device *, void *graph, int number, void *function, const pg_grid *,
                     void **arguments);
int pg_cpu_graph_launch(pg_device *, void *graph);

#endif
