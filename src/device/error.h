/* Errors below the Python boundary. A failing function records one for its thread and returns -1
 * or NULL; src/python/ turns the record into an exception once it has left the device's lock. */
#ifndef PG_ERROR_H
#define PG_ERROR_H

typedef enum {
    PG_VALUE_ERROR,
    PG_TYPE_ERROR,
    PG_INDEX_ERROR,
    PG_BUFFER_ERROR,
    PG_MEMORY_ERROR,
    PG_COMPILE_ERROR,
    PG_DEVICE_ERROR,
    PG_LAUNCH_ERROR,
    PG_LOGIC_ERROR, /* the device was asked for something that makes no sense */
    PG_NOT_READY,   /* no error for the user: wait for the compiler, and call again */
} pg_error_kind;

/* For a function that the per-call path seldom takes. Inlined, it would make its callers save more
 * registers and spread over more of the instruction cache. */
#define PG_RARE __attribute__((noinline))
/* The same, where speed does not matter: the code that leads to its calls is moved aside too. */
#define PG_COLD __attribute__((cold, noinline))

/* Records an error and returns -1. The arguments may include the previous message. */
PG_COLD int pg_fail(pg_error_kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
PG_COLD int pg_fail_host_memory(void);

/* States an invariant that the static analyser cannot follow. UBSan checks it. */
#define PG_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

pg_error_kind pg_last_error_kind(void);
const char *pg_last_error_message(void);

#endif
