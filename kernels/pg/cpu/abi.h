/* What a kernel compiled for the cpu device and its launcher agree on. Valid C and C++. */
#ifndef PG_CPU_ABI_H
#define PG_CPU_ABI_H

enum { PG_CPU_SHARED_BYTES = 227 << 10 };

typedef struct {
    unsigned x, y, z;
} pg_cpu_dim;

/* What the lanes of a warp passed to one exchange. */
typedef struct {
    unsigned long long values[32];
    unsigned present;
} pg_cpu_exchange;

/* The running thread. The launcher rewrites it at every switch. */
typedef struct {
    pg_cpu_dim thread, block, block_size, grid_size;
    unsigned lane;
    /* Waits for the block's live threads; returns how many passed a true vote. */
    int (*barrier)(int vote);
    /* Waits for the live lanes in `mask`. The result holds until this thread's next call.
     * An empty mask stands for the lanes that pass one too. */
    const pg_cpu_exchange *(*exchange)(unsigned mask, unsigned long long value);
} pg_cpu_state;

typedef struct pg_cpu_kernel {
    void (*run_thread)(void **arguments);
    pg_cpu_state *state;
    int parameter_count;
    const unsigned *parameter_sizes;
    void *code; /* these two only for enlisted kernels */
    struct pg_cpu_kernel *next;
} pg_cpu_kernel;

#endif
