/* The primitives from which pygpu/scipy composes SciPy's functions. */
#ifndef PG_SCIPY_H
#define PG_SCIPY_H

#include "python/compute/compute.h"

/* results.c */

/* The pg_boundary of a mode of ndimage's filters, or -1. SciPy's "reflect" is numpy.pad's
 * "symmetric", and its "mirror" is numpy.pad's "reflect". */
int pg_parse_filter_mode(PyObject *mode);

/* The array that a primitive should fill: dense in C order, and apart from `input`. `output` is a
 * dtype, or the user's array of this shape, which is returned if it will do. */
pg_array *pg_result_for(PyObject *output, const pg_array *input, int rank, const int64_t *shape);
/* Takes that array, filled, or NULL. Returns it, or the user's array with its values. */
PyObject *pg_deliver(pg_array *result, PyObject *output);

#endif
