/* The one interface behind which the cuda and cpu devices stand.
 *
 * Calls return 0, or -1 with an error recorded. They may block, and may come from any thread.
 * Work is asynchronous on its stream. The NULL stream is CUDA's legacy default stream, and every
 * stream made here is ordered against it in both directions. */
#ifndef PG_DEVICE_H
#define PG_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pg/abi/common.h"

typedef struct pg_device pg_device;
typedef uintptr_t pg_address;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
} pg_grid;

enum { PG_MAX_DEVICES = 65 }; /* the cpu, then the GPUs */
/* Of what CUDA allocates. The cpu device and the pool keep to it, as it shapes kernels. */
enum { PG_ALIGNMENT = 256 };
enum { PG_MAX_KERNEL_PARAMETERS = 1024, PG_MAX_GRAPH_LAUNCHES = 32 };
enum { PG_MAX_ARGUMENT_BYTES = 4096 }; /* of one launch: the most that every GPU takes */

/* The values of CUfunction_attribute that pygpu itself reads. */
enum { PG_FUNCTION_MAX_THREADS = 0, PG_FUNCTION_MAX_DYNAMIC_SHARED = 8 };

typedef struct {
    const char *text;
    const char *const *options; /* in NVRTC's spelling, ended by NULL */
    /* The extern "C" kernels that will be asked for, ended by NULL. With none, any kernel or
     * variable may be, which costs the cpu device a pass of the preprocessor. */
    const char *const *kernels;
    /* The job that compiles it fills in the rest (runtime/compiler.h). */
    const char *const *environment;   /* as it was when the compile was ordered: see programs.h */
    const _Atomic bool *is_cancelled; /* once it is set, a compile may fail early */
} pg_source;

/* Owned by whoever receives it; release with free(data). */
typedef struct {
    char *data;
    size_t size;
} pg_bytes;

typedef struct {
    int (*allocate)(pg_device *, size_t size, pg_address *address);
    void (*release)(pg_device *, pg_address address);
    /* Page-locked host memory, which kernels can address by the same pointer. */
    int (*allocate_pinned)(pg_device *, size_t size, void **pointer);
    void (*release_pinned)(pg_device *, void *pointer);
    bool (*is_pinned)(pg_device *, const void *pointer);
    /* Page-locks memory that the caller allocated. Kernels may see it at another address. */
    int (*pin)(pg_device *, void *pointer, size_t size, pg_address *address);
    void (*unpin)(pg_device *, void *pointer);
    int (*memory_info)(pg_device *, size_t *free_bytes, size_t *total_bytes);
    /* Either side may be host memory, which is in use until the stream has passed the copy. */
    int (*copy)(pg_device *, pg_address to, pg_address from, size_t size, void *stream);
    /* Stores the low `width` bytes of a value (1, 2 or 4) `count` times. */
    int (*fill)(pg_device *, pg_address address, unsigned value, int width, size_t count,
                void *stream);
    /* Reads one of CUDA's CUlimit settings, after changing it if `change` is true. */
    int (*limit)(pg_device *, int which, bool change, size_t *value);

    int (*synchronize)(pg_device *);
    /* These order the default stream against all others, including those of other libraries, which
     * need not be known or still exist. The first makes it wait for their work so far, the second
     * makes their later work wait for it. Under a driver older than CUDA 12.5 the host waits. */
    int (*follow_all_streams)(pg_device *);
    int (*lead_all_streams)(pg_device *);
    int (*stream_create)(pg_device *, void **stream);
    void (*stream_destroy)(pg_device *, void *stream);
    int (*stream_synchronize)(pg_device *, void *stream);
    int (*stream_is_done)(pg_device *, void *stream); /* 1, 0 or -1 */
    int (*stream_wait)(pg_device *, void *stream, void *event);
    int (*event_create)(pg_device *, bool timed, void **event);
    void (*event_destroy)(pg_device *, void *event);
    int (*event_record)(pg_device *, void *event, void *stream);
    int (*event_synchronize)(pg_device *, void *event);
    int (*event_is_done)(pg_device *, void *event); /* 1, 0 or -1 */
    int (*event_elapsed)(pg_device *, void *start, void *end, float *milliseconds);

    int (*compile)(pg_device *, const pg_source *, pg_bytes *image);
    int (*module_load)(pg_device *, const pg_bytes *image, void **module);
    void (*module_unload)(pg_device *, void *module);
    int (*module_function)(pg_device *, void *module, const char *name, void **function);
    int (*module_variable)(pg_device *, void *module, const char *name, pg_address *, size_t *size);
    /* Fills in up to PG_MAX_KERNEL_PARAMETERS sizes. The count is -1 if the driver cannot tell. */
    int (*function_parameters)(pg_device *, void *function, int *count, unsigned *sizes);
    /* As `limit`, for a CUfunction_attribute. */
    int (*function_attribute)(pg_device *, void *function, int which, bool change, int *value);
    int (*launch)(pg_device *, void *function, const pg_grid *, void **arguments, void *stream);

    /* A graph is launches that the default stream runs one after another, for one call. Before its
     * first launch, set each in order. After it, set only those that change. */
    int (*graph_create)(pg_device *, void **graph);
    void (*graph_destroy)(pg_device *, void *graph);
    int (*graph_set)(pg_device *, void *graph, int number, void *function, const pg_grid *,
                     void **arguments);
    int (*graph_launch)(pg_device *, void *graph);
} pg_backend;

struct pg_device {
    const pg_backend *backend;
    bool is_cuda;
    int ordinal;
    int architecture; /* 90 for sm_90; 0 on the cpu */
    int multiprocessors;
    int shared_bytes;   /* the most that a block can have, if its kernel asks */
    size_t total_bytes; /* of its memory */
    char name[128];
    char target[256]; /* names the compiler and what it compiles for, for the disk cache */
    void *native;     /* the primary context */
    void *owner;      /* the runtime's record of it */
};

/* Calls a backend function: PG_CALL(device, copy, to, from, size, stream). */
#define PG_CALL(device, function, ...) ((device)->backend->function((device), __VA_ARGS__))

bool pg_cuda_has_driver(void);
/* The number of NVIDIA GPUs: 0 with no driver or no GPU, -1 with a broken driver. */
int pg_cuda_count(void);
/* These four need pg_cuda_count first, and make no context on the GPU. */
int pg_cuda_driver_version(void);
int pg_cuda_attribute(int ordinal, int which, int *value);
int pg_cuda_describe(int ordinal, char name[128], size_t *total_bytes);
int pg_cuda_owner_of(pg_address); /* the GPU's ordinal */
/* A call to a GPU makes it the thread's current one, for other libraries too. Bracket with these
 * the calls that the user did not ask for, such as a destructor's. */
void *pg_cuda_save_current(void);
void pg_cuda_restore_current(void *saved);
/* Loads NVRTC through the host, so call it under no lock. */
int pg_cuda_open(pg_device *device, int ordinal);
int pg_cpu_open(pg_device *device);

/* The files of kernels/, embedded by setup.py. Sources include them by these names. */
extern const int pg_kernel_file_count;
extern const char *const pg_kernel_file_names[];
extern const char *const pg_kernel_file_texts[];

/* What the cpu device puts before every source. */
#define PG_CPU_PRELUDE "#include \"pg/cpu/cpu.h\"\n"

#endif
