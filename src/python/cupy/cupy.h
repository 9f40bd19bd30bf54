/* CuPy's layer: its array type, and the per-call path of its functions and kernels.
 *
 * The layer calls pygpu's own code, and then adopts the result: it changes a new array's type to
 * pygpu.cupy.ndarray, whose operators and methods do the same. */
#ifndef PG_CUPY_H
#define PG_CUPY_H

#include "python/peers/peers.h"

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

static inline bool pg_is_cupys(PyObject *object) {
    return Py_IS_TYPE(object, pg_cupy_type) || PyType_IsSubtype(Py_TYPE(object), pg_cupy_type);
}

/* adoption.c */

/* CuPy computes every result in C order, where NumPy follows the operands. Programs count on that
 * when they hand a result to a RawKernel. Only conversions and a few rearrangements differ. */
typedef enum { PG_IN_C_ORDER, PG_IN_ITS_ORDER } pg_cupy_order;

/* Takes any result or NULL, and returns it as CuPy's: an array, an object whose class the layer
 * mirrors, or a tuple or list of these. What is among the call's `given` arguments stays as it is.
 */
PyObject *pg_cupy_adopt_slowly(PyObject *result, pg_cupy_order, PyObject *const *given,
                               Py_ssize_t count);

static inline PyObject *pg_cupy_adopt(PyObject *result, pg_cupy_order order, PyObject *const *given,
                                      Py_ssize_t count) {
    pg_array *array = (pg_array *)result;
    if (!result || Py_IS_TYPE(result, pg_cupy_type))
        return result;
    bool is_ready = Py_IS_TYPE(result, pg_array_type) && Py_REFCNT(result) == 1 && !array->source &&
                    (array->view.rank < 2 || order == PG_IN_ITS_ORDER ||
                     pg_view_is_contiguous(&array->view, 'C'));
    return is_ready ? (PyObject *)pg_as_cupys(array)
                    : pg_cupy_adopt_slowly(result, order, given, count);
}

/* operators.c */

extern const PyType_Slot pg_cupy_operator_slots[];

/* streams.c */

/* Before a kernel's launch, with its `stream=` or NULL; and after it, with the handle from that. */
int pg_follow_stream(PyObject *stream, void **guest);
int pg_lead_stream(void *guest);

/* casts.c */

/* Takes any object. Whether it is an array whose cast to this dtype CUDA and NumPy may disagree on:
 * one of floats to integers, for values that the integers cannot hold. */
static inline bool pg_cast_saturates(PyObject *object, pg_dtype to) {
    return pg_is_integer(to) && pg_is_array(object) &&
           ((pg_array *)object)->view.dtype >= PG_FLOAT16 &&
           ((pg_array *)object)->view.dtype <= PG_FLOAT64;
}
/* For such an array: gives CUDA's values to a new array that it broadcasts to. They replace any
 * that are still pending there. */
int pg_saturate_into(pg_array *integers, const pg_array *floats);

#endif
