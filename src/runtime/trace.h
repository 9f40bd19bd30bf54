/* A record of the kernels that ran, for the profiler. While off, it costs one test a launch. */
#ifndef PG_TRACE_H
#define PG_TRACE_H

#include "runtime/context.h"

typedef struct pg_trace_entry {
    struct pg_trace_entry *next;
    char *name, *source; /* NULL if nobody described the kernel */
    const char *reason;  /* why its tape was flushed, or NULL */
    const char *how;     /* its tape ran, or NULL */
    size_t bytes;        /* that it must read and write at the least; 0 if unknown */
    pg_grid grid;
    float milliseconds; /* on the device; set by pg_trace_stop */
    void *start, *end;
} pg_trace_entry;

struct pg_trace {
    pg_trace_entry *first, **last;
    pg_trace_entry upcoming; /* what is known of the next launch */
    pg_trace_entry *spare;   /* where that goes once it is launched */
};

/* Fails if the device is being traced already. */
int pg_trace_start(pg_context *);
/* Waits for the traced kernels and hands over their list, oldest first. The trace ends even if
 * this fails. */
int pg_trace_stop(pg_context *, pg_trace_entry **entries);
/* Needs no lock. */
void pg_trace_free(pg_context *, pg_trace_entry *entries);

/* Names the next launch, if a trace is on. Copies the texts; the source may be NULL. */
void pg_trace_describe(pg_context *, const char *name, const char *source);

/* Around work that does not go through pg_launch, such as a library's. Call them only while
 * context->trace is set. */
int pg_trace_begin(pg_context *, pg_stream *);
int pg_trace_end(pg_context *, pg_stream *);

#endif
