/* Whole kernels that users write: their modules, their launches, and their arguments, which are
 * checked against the kernel's parameters and packed.
 *
 * pygpu/_kernels/parameters.py has the parameters from the compiler. pygpu/_kernels/launch.py adds
 * what a prepare() says, and turns arguments of the rarer kinds into those handled here. */
#ifndef PG_USER_KERNELS_H
#define PG_USER_KERNELS_H

#include "python/driver/driver.h"

/* user_function.c */

/* `module` keeps the native function loaded. */
PyObject *pg_function_new(PyObject *module, pg_context *, void *native, PyObject *name);
/* Launches a Function as CuPy would, on the default stream. `shared` may be NULL. */
int pg_launch_as_cupy(PyObject *function, PyObject *grid, PyObject *block, PyObject *arguments,
                      PyObject *shared);

/* user_arguments.c */

enum { PG_UNKNOWN = -1 };

/* A kernel that was compiled elsewhere has undescribed parameters. */
typedef enum { PG_UNDESCRIBED, PG_VALUE_PARAMETER, PG_POINTER_PARAMETER } pg_parameter_form;

typedef struct {
    char label[72]; /* "float *x", or empty */
    unsigned size;  /* 0 if unknown */
    pg_parameter_form form;
    int dtype;     /* that numbers convert to, or PG_UNKNOWN */
    int element;   /* the dtype that it points to; PG_UNKNOWN for void and structs too */
    int is_vector; /* it points to three or four of those, as `float4 *` does */
    int is_const;  /* it points to const */
    int may_write; /* it is not const, or the source may cast const away */
} pg_kernel_parameter;

/* Which arguments a launch takes, and what it makes of them. */
typedef enum {
    PG_PYCUDAS_RULES,
    PG_PREPARED_RULES, /* the same, but a NumPy scalar of any type is converted */
    PG_CUPYS_RULES,    /* any array is its first element's address, and integers wrap around */
} pg_argument_rules;

typedef struct {
    int count; /* or PG_UNKNOWN */
    pg_kernel_parameter parameters[];
} pg_kernel_signature;

typedef struct {
    PyObject *replacement; /* what launch_arguments.py gave for it, or NULL */
    pg_pointer memory;     /* its storage is NULL unless the argument has one */
    pg_intent intent;
    pg_scalar value;
} pg_kernel_argument;

/* What packing one argument needs, and where the result goes. */
typedef struct {
    PyObject *kernel; /* its name */
    pg_context *context;
    const pg_kernel_parameter *wanted;
    pg_argument_rules rules;
    Py_ssize_t position;
    pg_kernel_argument *packed;
    void **bytes; /* its entry in the launch's list */
} pg_packing;

/* Bytes that hold a pg_kernel_signature, from a tuple of parameters.py's Parameter, or from NULL if
 * not even their number is known. */
PyObject *pg_new_kernel_signature(PyObject *parameters);
/* The caller releases the packed argument's replacement, even after a failure. */
int pg_pack_argument(const pg_packing *, PyObject *);

#endif
