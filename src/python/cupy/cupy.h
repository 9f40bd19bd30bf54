/* CuPy's layer: its array type, and the per-call path of its functions and kernels.
 *
 * The layer calls pygpu's own code, and then adopts the result: it changes a new array's type to
 * pygpu.cupy.ndarray, whose operators and methods do the same. */
#ifndef PG_CUPY_H
#define PG_CUPY_H

#include "python/compute/compute.h"

/* arrays.c */

/* pygpu.cupy.ndarray, from the moment that module is imported. It has the array's layout. */
extern PyTypeObject *pg_cupy_type;

/* For an array that nobody else holds yet. Takes NULL too, and returns what it took. */
static inline pg_array *pg_as_cupys(pg_array *array) {
    if (array) {
        pg_array_set_type(array, pg_cupy_type);
        array->is_scalar = array->gives_way = false;
    }
    return array;
}

#endif
