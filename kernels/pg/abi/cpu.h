/* What a kernel compiled for the cpu device and its launcher agree on. */
#ifndef PG_ABI_CPU_H
#define PG_ABI_CPU_H

enum { PG_CPU_SHARED_BYTES = 227 << 10 };

typedef struct {
    unsigned x, y, z;
} pg_cpu_dim;

/* What the threads of a warp passed to one exchange: a shuffle, a vote or __syncwarp. A thread's
 * lane is its number in the warp, and `present` has a bit for each lane that took part. */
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
    /* Only for a user's module, whose kernels link themselves into a list when it is loaded. */
    void *code;
    struct pg_cpu_kernel *next;
} pg_cpu_kernel;

#endif
