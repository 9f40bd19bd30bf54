/* The arguments of a user's kernel, checked against its parameters and packed for a launch.
 *
 * pygpu/_kernels/parameters.py has the parameters from the compiler. launch.py adds what a
 * prepare() says. launch_arguments.py turns the rarer kinds of argument into those handled here. */
#ifndef PG_USER_ARGUMENTS_H
#define PG_USER_ARGUMENTS_H

#include "python/driver/driver.h"

enum { PG_UNKNOWN = -1 };

/* Undescribed are the parameters of a kernel that was compiled elsewhere. */
typedef enum { PG_UNDESCRIBED, PG_VALUE_PARAMETER, PG_POINTER_PARAMETER } pg_parameter_form;

typedef struct {
    char label[72]; /* "float *x", or empty */
    unsigned size;  /* 0 if unknown */
    pg_parameter_form form;
    int dtype;     /* that numbers convert to, or PG_UNKNOWN */
    int element;   /* the dtype that it points to; PG_UNKNOWN for void and structs too */
    int is_const;  /* it points to const */
    int may_write; /* it does not, or the source may cast that away */
} pg_kernel_parameter;

typedef struct {
    int count;     /* or PG_UNKNOWN */
    bool converts; /* NumPy scalars of other types too, as prepared calls do */
    pg_kernel_parameter parameters[];
} pg_kernel_signature;

typedef struct {
    PyObject *replacement; /* what launch_arguments.py gave for it, or NULL */
    pg_pointer memory;     /* its storage is NULL unless the argument has one */
    pg_intent intent;
    pg_scalar value;
} pg_kernel_argument;

/* One argument on its way. */
typedef struct {
    PyObject *kernel; /* its name */
    pg_context *context;
    const pg_kernel_parameter *wanted;
    bool converts;
    Py_ssize_t position;
    pg_kernel_argument *packed;
    void **bytes; /* its entry in the launch's list */
} pg_packing;

/* Bytes that hold a pg_kernel_signature, from a tuple of _parameters.Parameter, or from NULL if not
 * even their number is known. */
PyObject *pg_new_kernel_signature(PyObject *parameters, bool converts);
/* The caller releases the packed argument's replacement, even after a failure. */
int pg_pack_argument(const pg_packing *, PyObject *);

#endif
