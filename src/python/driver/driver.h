/* Devices, streams, waits and raw memory: the types of pygpu.driver, which arrays use as well. */
#ifndef PG_DRIVER_H
#define PG_DRIVER_H

#include "python/array/array.h"
#include "runtime/backlog.h"

/* devices.c */

/* This thread's device, opened at first use. */
pg_context *pg_current_context(void);
/* The context of a `device=` argument; the current one for NULL. */
pg_context *pg_parse_device(PyObject *);
PyObject *pg_device_object(const pg_context *); /* borrowed */

/* streams.c */

/* The stream of a `stream=` argument, valid while that object lives; the default one for NULL. */
pg_stream *pg_parse_stream(PyObject *, pg_context *);
bool pg_is_stream(PyObject *);
/* Fails unless it is a stream, None or NULL. */
int pg_check_stream(PyObject *);

/* allocation.c */

/* A place in an array's storage. Unlike an address, it lets work on that storage stay deferred. */
typedef struct {
    PyObject_HEAD
    PyObject *weak_references;
    pg_array *array;
    int64_t offset; /* from the start of the storage, and within it */
} pg_allocation;

extern PyTypeObject *pg_allocation_type;

static inline bool pg_is_allocation(PyObject *object) {
    return PyObject_TypeCheck(object, pg_allocation_type);
}

/* The array's first element. */
PyObject *pg_allocation_of(pg_array *);
/* Whether it is the strided .real or .imag of a complex array. In PyCUDA those are contiguous
 * copies, which programs hand to kernels. */
bool pg_is_complex_part(const pg_array *);
/* Under PYGPU_DEBUG, fills a new array's storage with bytes that read as NaN or -1. */
int pg_poison(pg_array *);

/* Device memory that the user names. It is valid while the object that it came from lives. */
typedef struct {
    pg_context *context;
    pg_storage *storage; /* NULL for a bare address, on whose memory nothing is ever deferred */
    int64_t offset;      /* into the storage, or else the address */
    size_t room;         /* the bytes known to follow, or SIZE_MAX */
} pg_pointer;

/* Of a GPUArray or a DeviceAllocation. */
pg_pointer pg_pointer_into(PyObject *);
/* Also takes integers. */
int pg_parse_pointer(PyObject *, const char *parameter, pg_pointer *);

/* Also empties the backlog, as a bare address may be of another library's memory. */
static inline int pg_gate_pointer(const pg_pointer *pointer, pg_intent intent, pg_stream *stream) {
    if (pointer->storage && pg_gate(pointer->storage, intent, stream) < 0)
        return -1;
    return pg_catch_up(pointer->context);
}

/* After the gate. */
static inline pg_address pg_pointer_address(const pg_pointer *pointer) {
    return (pointer->storage ? pointer->storage->address : 0) + (pg_address)pointer->offset;
}

/* copies.c */

/* Starts a copy on a stream, and keeps the host memory's `owner` alive until it ends. */
int pg_copy_async(const pg_pointer *, void *host, size_t size, bool upward, pg_stream *,
                  PyObject *owner);

/* holding.c. Call these under no lock, as letting go of an object runs Python. */

/* Keeps `owner` alive until the work so far on a stream has ended. `size` counts towards
 * pg_held_bytes. Fails only if the device has, with an error recorded but no exception. */
int pg_hold(pg_device *, void *stream, PyObject *owner, size_t size);
size_t pg_held_bytes(void);
/* Lets go of the owners whose work has ended. */
void pg_release_finished(void);

/* waiting.c */

/* Call one of these before a wait that Ctrl-C should be able to end, and under no lock. They
 * return when that wait will be short, or fail with what a signal handler raised. `wanted` may name
 * a storage that is about to be read. */
int pg_await_stream(pg_context *, pg_stream *, pg_storage *wanted);
int pg_await_event(pg_context *, void *event);
/* Says that the work just launched may take any time. */
void pg_expect_long_wait(void);
/* Flushes, and waits for a stream or for NULL the whole device, interruptibly. */
int pg_synchronize(pg_context *, pg_stream *);

#endif
