/* ElementwiseKernel and ReductionKernel. pygpu/_kernels/snippets.py derives both from the type in
 * snippets.c, describes their parameters once, and supplies each variant's source on demand. */
#ifndef PG_SNIPPETS_H
#define PG_SNIPPETS_H

#include "python/driver/driver.h"

#include "engine/primitives/snippet.h"

/* A loaded kernel, owned by a capsule so that equal snippets can share it. */
typedef struct {
    pg_context *context;
    void *module, *function;
    bool has_run;
    char source[];
} pg_loaded_snippet;

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *description; /* __init__'s arguments, which own the strings and dtypes used here */
    PyObject *parameters;
    PyArray_Descr *result;
    pg_snippet snippet;
    struct variant *variants;
} pg_snippet_kernel;

/* snippet_loading.c */

/* What a capsule from load_snippet holds, valid while the capsule lives. */
pg_loaded_snippet *pg_snippet_in(PyObject *capsule);

/* snippet_arguments.c: `number` counts the kernel's parameters. */

int pg_snippet_pack_scalar(const pg_snippet_kernel *, int number, PyObject *given, void *value);
/* Returns a new reference. */
pg_array *pg_snippet_take_array(const pg_snippet_kernel *, int number, PyObject *given,
                                pg_context *context);
/* A slice is clipped to the first array, as Python would; a range is taken as it is. */
int pg_snippet_parse_loop(PyObject *range, PyObject *slice, int64_t size, pg_snippet_call *call);
/* Returns a new reference to the array that receives a reduction's result. */
pg_array *pg_snippet_take_result(const pg_snippet_kernel *, PyObject *out, PyObject *allocator,
                                 pg_context *context);
PyObject *pg_snippet_refuse_count(const pg_snippet_kernel *, Py_ssize_t given);

#endif
