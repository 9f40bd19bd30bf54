/* Wrappers: objects that stand in for a function or a method, at a few nanoseconds a call where a
 * decorator in Python takes hundreds. functools.update_wrapper gives them its name and docs. */
#ifndef PG_WRAPPERS_H
#define PG_WRAPPERS_H

#include "python/core.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *function, *dict;
    PyObject *held; /* NULL, or what else the wrapper owns */
} pg_wrapper;

/* Adds a type whose instances start with a pg_wrapper, and which `create` makes by pg_wrap. */
int pg_add_wrapper_type(PyObject *module, const char *name, const char *doc, size_t size,
                        newfunc create);
/* The same for a type that Python can add to, and whose instances do not bind as methods. */
int pg_add_callable_type(PyObject *module, const char *name, const char *doc, size_t size,
                         newfunc create);
pg_wrapper *pg_wrap(PyTypeObject *, PyObject *function, vectorcallfunc call);

#endif
