/* What every file of the Python boundary shares. This declares the files beside it. Each folder has
 * a header of its own name that declares what its files share, under each file's name:
 *
 *   array/    GPUArray: making, viewing, indexing, copying and exchanging it
 *   driver/   devices, streams, waits and raw memory
 *   compute/  operators, ufuncs, reductions and the engine's primitives
 *   scipy/    the primitives under pygpu.scipy
 *   peers/    the arrays that follow PyCUDA's or PyOpenCL's rules
 *   cupy/     CuPy's arrays, functions and kernels
 *
 * Each of those headers includes one above it. kernels/, for users' C, has two: snippets.h and
 * user_kernels.h. Any other header serves just the few files on its subject.
 *
 * Functions here return NULL or -1 with a Python exception set. They take a device's lock only
 * through PG_LOCKED or PG_ALLOCATING, and run no Python under it: not even a Py_DECREF, which may
 * free an array. */
#ifndef PG_CORE_H
#define PG_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL pg_numpy_api
#ifndef PG_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#include "engine/storing.h"
#include "runtime/ordering.h"

/* Each row of parts.def adds its types and functions to the module. */
#define PG_PART(name) int pg_##name##_init(PyObject *module);
#include "python/parts.def"
#undef PG_PART

#define PG_FASTCALL PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames
#define PG_ARGUMENTS args, nargs, kwnames

/* interpreter.c */

/* Sets the exception for the error that a lower layer recorded. Returns -1. */
PG_COLD int pg_raise(void);

/* Evaluates a lower layer's call under the lock, to its status.
 * PYGPU_DEBUG waits here. Were it to wait after each launch instead, an error would come in the
 * middle of a flush, and the work just launched would stay on its tape and run again. */
#define PG_UNDER_LOCK(context, past_retrying, call)                                                \
    __extension__({                                                                                \
        pg_context *locked_ = (context);                                                           \
        const bool has_guests_ = locked_->guests;                                                  \
        int outcome_ = has_guests_ ? pg_follow_guest(locked_) : 0;                                 \
        pg_lock(locked_);                                                                          \
        pg_begin_call(locked_, past_retrying);                                                     \
        outcome_ = outcome_ < 0 ? -1 : (call);                                                     \
        if (locked_->debug && outcome_ >= 0 && pg_wait(locked_, NULL) < 0)                         \
            outcome_ = -1;                                                                         \
        locked_->is_past_retrying = NULL;                                                          \
        pg_unlock(locked_);                                                                        \
        has_guests_ &&outcome_ >= 0 && pg_lead_guest(locked_) < 0 ? -1 : outcome_;                 \
    })

/* The same, to 0 or more, or to -1 with an exception. */
#define PG_LOCKED(context, call)                                                                   \
    __extension__({                                                                                \
        int result_ = PG_UNDER_LOCK(context, NULL, call);                                          \
        result_ < 0 ? pg_raise() : result_;                                                        \
    })

/* Waits until a compile has ended since pg_watch_jobs, or none is left. Ctrl-C ends the wait. */
int pg_await_compiler(void);
/* After a lower layer's failure: returns true once the compile that it needed has ended, or the
 * first time that garbage has been collected for it. Otherwise it sets the exception. */
PG_COLD bool pg_is_worth_retrying(bool started, bool *has_collected);

/* PG_LOCKED for a call that may take device memory or need a kernel, as any does that records,
 * flushes or passes the gate. It must be one that can be made again if it fails: always, or until
 * it has set the bool `started`. */
#define PG_ALLOCATING(context, call) PG_ALLOCATING_UNTIL(pg_never_started, context, call)
#define PG_ALLOCATING_UNTIL(started, context, call)                                                \
    __extension__({                                                                                \
        int result_;                                                                               \
        bool has_collected_ = false;                                                               \
        do                                                                                         \
            result_ = PG_UNDER_LOCK(context, &(started), call);                                    \
        while (result_ < 0 && pg_is_worth_retrying(started, &has_collected_));                     \
        result_;                                                                                   \
    })
extern const bool pg_never_started;

/* Drops the result of a call that was made for its effect. Returns 0, or -1 for NULL. */
static inline int pg_status_of(PyObject *result) {
    Py_XDECREF(result);
    return result ? 0 : -1;
}

PyTypeObject *pg_add_type(PyObject *module, PyType_Spec *);

/* The member of a type whose struct has `weak_references`, which its dealloc must clear. */
#define PG_WEAK_REFERENCES(type)                                                                   \
    { "__weaklistoffset__", T_PYSSIZET, offsetof(type, weak_references), READONLY, NULL }

/* origins.c. Call these with no exception set. They raise none. */

/* "file.py:12" for the innermost frame outside pygpu, or NULL. It lasts as long as the process. */
const char *pg_users_line(void);
/* Whether the user called this function, rather than pygpu's own Python for a temporary. A peer's
 * function of the same name only passes the user's call on. */
bool pg_is_users_call(const char *function);

/* callbacks.c */

#define PG_CALLBACK(package, module, name) PG_CALLBACK_##module##_##name,
typedef enum {
#include "python/callbacks.def"
} pg_callback_row;
#undef PG_CALLBACK

PyObject *pg_callback(pg_callback_row);
/* The object that a row of callbacks.def names, borrowed; NULL if it cannot be imported. */
#define PG_PYTHON(module, name) pg_callback(PG_CALLBACK_##module##_##name)
/* Calls it, with arguments as for Py_BuildValue. */
#define PG_CALL_PYTHON(module, name, ...)                                                          \
    __extension__({                                                                                \
        PyObject *callable_ = PG_PYTHON(module, name);                                             \
        callable_ ? PyObject_CallFunction(callable_, __VA_ARGS__) : NULL;                          \
    })
/* Calls a Python function as if it were a method of `self`. NULL gives NULL. */
PyObject *pg_call_with_self(PyObject *function, PyObject *self, PG_FASTCALL);
/* Defines the method `name` as the Python function of that row. */
#define PG_METHOD_IN_PYTHON(module, name)                                                          \
    static PyObject *name(PyObject *self, PG_FASTCALL) {                                           \
        return pg_call_with_self(PG_PYTHON(module, name), self, PG_ARGUMENTS);                     \
    }

/* A borrowed attribute of another library's module, imported once and kept in *cache. */
PyObject *pg_import(PyObject **cache, const char *module, const char *name);
#define PG_IMPORT(module, name)                                                                    \
    __extension__({                                                                                \
        static PyObject *cache_;                                                                   \
        cache_ ? cache_ : pg_import(&cache_, module, name);                                        \
    })

/* arguments.c */

#define PG_METHOD(name, function, doc)                                                             \
    { name, (PyCFunction)(void (*)(void))(function), METH_FASTCALL | METH_KEYWORDS, PyDoc_STR(doc) }

enum { PG_MAX_PARAMETERS = 10 };

typedef struct {
    const char *function;
    int required, positional; /* how many must be given, and how many may go by position */
    const char *names[PG_MAX_PARAMETERS + 1];
} pg_signature;

/* Sets one borrowed value for each name: NULL if it was left out, or is None and optional. */
int pg_parse(const pg_signature *, PG_FASTCALL, PyObject **values);
/* As pg_parse, for a method to which PyCUDA or PyOpenCL add arguments: `stream`, `allocator`,
 * `queue` and `wait_for`, or a stream or a queue by position. Only an allocator has any effect, as
 * the work runs on the default stream, which is ordered against every other.
 *
 * `*allocator` starts as NULL, and is set, borrowed, if one is given. The method's own positional
 * arguments end at a stream, as in fill(value, queue, wait_for). A transfer passes NULL for
 * `allocator`, and its own go on after a stream, as in get(queue, ary). */
int pg_parse_with_peers(const pg_signature *, PG_FASTCALL, PyObject **values, PyObject **allocator);
/* An integer or a sequence of them. */
int pg_parse_shape(PyObject *, int *rank, int64_t *shape);
/* Sets the strides of a view whose shape and itemsize are set, if 64 bits can count their span. */
int pg_parse_strides(PyObject *, pg_view *);
int pg_parse_axis(PyObject *, int rank, int *axis);
/* The same for an integer that is already parsed. */
int pg_check_axis(int64_t given, int rank, int *axis);
/* Returns the tuple's i-th axis, and sets its bit in `axes`; fails if that is set already. */
int pg_parse_another_axis(PyObject *tuple, Py_ssize_t i, int rank, uint32_t *axes);
/* An axis, a tuple of them or NULL for all, as one bit for each. */
int pg_parse_axes(PyObject *, int rank, uint32_t *axes);
/* NumPy lets a 0-d array be reduced or squeezed over axis 0, as if it had one axis. */
static inline bool pg_is_axis_of_0d(const pg_view *view, PyObject *axis) {
    return !view->rank && axis && PyIndex_Check(axis);
}
/* One of the letters in `allowed`; *order stays as it is for NULL. */
int pg_parse_order(PyObject *, const char *allowed, char *order);
/* False for NULL. */
int pg_parse_flag(PyObject *, bool *flag);
PyObject *pg_tuple_of(const int64_t *values, int count);
/* Gives a new reference to the object or to what stands for it, or NULL. */
typedef PyObject *(*pg_converter)(PyObject *);
/* A tuple of what each object converts to. */
PyObject *pg_convert_each(pg_converter, PyObject *const *objects, Py_ssize_t count);
/* Calls a function of these arguments, the first `count` of them converted. One that comes back as
 * the result, as `out` does, comes back as the object that was passed. */
PyObject *pg_call_converted(PyObject *function, pg_converter, Py_ssize_t count, PG_FASTCALL);
/* A tuple's strings, ended by NULL. They stay the tuple's; free the list with PyMem_Free. */
const char **pg_parse_strings(PyObject *tuple);
/* The argument given at this position or under this name, even if it is None, or NULL. */
PyObject *pg_argument(int position, const char *name, PG_FASTCALL);

/* dtypes.c */

extern PyArray_Descr *pg_descrs[PG_DTYPE_COUNT];

/* Python's or NumPy's. */
static inline bool pg_is_number(PyObject *object) {
    return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object) ||
           PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool);
}

/* Whether it is NumPy's scalar of just this dtype. */
static inline bool pg_is_scalar_of(PyObject *object, pg_dtype dtype) {
    return Py_TYPE(object) == pg_descrs[dtype]->typeobj;
}

/* The pg_dtype of a NumPy dtype in any byte order, or -1 with a TypeError. */
int pg_dtype_of(PyArray_Descr *);
/* A new reference to the native dtype that `spelling` names, or to `fallback` for NULL. */
PyArray_Descr *pg_parse_descr(PyObject *spelling, PyArray_Descr *fallback);
/* As pg_parse_descr. Also gives a new reference to the dtype as it was spelt, if that is in the
 * other byte order, and otherwise NULL. */
PyArray_Descr *pg_parse_descr_and_order(PyObject *spelling, PyArray_Descr *fallback,
                                        PyArray_Descr **foreign);
/* As pg_parse_descr, for the dtypes that can be computed with. Returns the pg_dtype. */
int pg_parse_dtype(PyObject *spelling, pg_dtype fallback);
/* Converts a number as assigning it to an element would. */
int pg_convert_scalar(PyObject *, pg_dtype, pg_scalar *);
/* Converts a kernel's argument, which may go from integer to float to complex but never back, and
 * never wraps around. Returns 0, -1, or one of these with no exception set. */
enum { PG_WRONG_KIND = 1, PG_OUT_OF_RANGE };
int pg_convert_argument(PyObject *, pg_dtype, pg_scalar *);

#endif
