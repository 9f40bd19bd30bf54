/* CuPy's ElementwiseKernel and ReductionKernel. pygpu/_peers/cupy/kernels.py derives both from the
 * type in kernels.c. It is asked once for each typing, and once for each variant's source. */
#ifndef PG_CUPY_KERNELS_H
#define PG_CUPY_KERNELS_H

#include "python/cupy/cupy.h"

#include "engine/loops/loops.h"
#include "python/kernels/snippets.h"

/* An argument's type is its pg_dtype if it is an array. A scalar's, which may be weak, has this
 * added. */
enum { PG_SCALAR_TYPE = 64, PG_ABSENT_TYPE = 255 };

/* A kernel whose parameters have dtypes, for one tuple of arguments' types. */
typedef struct pg_typing {
    struct pg_typing *next;
    uint8_t types[PG_MAX_SNIPPET_PARAMETERS];
    PyObject *source;  /* a loop_source.LoopSource */
    PyObject *formula; /* the snippet as operations of a tape, or None */
    struct pg_loaded_variant *variants;
    pg_loop_snippet snippet;
} pg_typing;

typedef struct {
    PyObject_HEAD
    vectorcallfunc vectorcall;
    PyObject *description; /* __init__'s arguments, which own the strings used here */
    const char *name;
    PyObject *parameter_names;
    int inputs, count;
    bool reduces, has_identity, returns_nothing, returns_tuple;
    pg_typing *typings;
} pg_cupy_kernel;

/* kernel_typings.c. What these return lives as long as the kernel. */

pg_typing *pg_find_typing(pg_cupy_kernel *, const uint8_t *types);
pg_loaded_snippet *pg_find_loop_variant(pg_typing *, const pg_loop_call *);
void pg_free_typings(pg_cupy_kernel *);

#endif
