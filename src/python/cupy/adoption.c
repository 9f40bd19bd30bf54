/* How results become CuPy's, where that takes more than a change of type. */
#include "python/cupy/cupy.h"

/* Maps each class of pygpu's that the layer mirrors to its mirror; see _peers/cupy/mirrors.py. */
static PyObject *mirrors;

/* Whether the caller is about to be the only one who can reach the elements. Anything else is a
 * view of something, and a copy would lose that tie. */
static bool is_unshared(const pg_array *array) {
    bool owns_base = array->base && pg_is_array(array->base) && Py_REFCNT(array->base) == 1;
    return Py_REFCNT(array) == 1 && !array->readonly && !array->host_origin &&
           !array->view.storage->escaped && (!array->base || owns_base) &&
           array->view.storage->handles == 1 + owns_base;
}

/* The result is usually still pending, and then a copy in C order adds no kernel. */
static pg_array *adopt_array(pg_array *array, pg_cupy_order order) {
    if (order == PG_IN_C_ORDER && !pg_view_is_contiguous(&array->view, 'C') && is_unshared(array))
        Py_SETREF(array, pg_array_astype(array, array->descr, 'C'));
    else if (Py_REFCNT(array) > 1)
        Py_SETREF(array, pg_array_alias(array));
    else
        Py_CLEAR(array->source);
    return pg_as_cupys(array);
}

PyObject *pg_cupy_adopt_slowly(PyObject *result, pg_cupy_order order, PyObject *const *given,
                               Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (result == given[i])
            return result;
    if (Py_IS_TYPE(result, pg_array_type))
        return (PyObject *)adopt_array((pg_array *)result, order);
    if (PyTuple_Check(result) || PyList_CheckExact(result)) {
        /* One that others hold is not ours to change. */
        for (Py_ssize_t i = 0; Py_REFCNT(result) == 1 && i < Py_SIZE(result); i++) {
            PyObject **item = &PySequence_Fast_ITEMS(result)[i], *taken = *item;
            *item = Py_NewRef(Py_None); /* an adoption may run the garbage collector */
            if (!(taken = pg_cupy_adopt(taken, order, given, count))) {
                Py_DECREF(result);
                return NULL;
            }
            Py_SETREF(*item, taken);
        }
        return result;
    }
    PyObject *mirror = PyDict_GetItemWithError(mirrors, (PyObject *)Py_TYPE(result));
    if (mirror ? PyObject_SetAttrString(result, "__class__", mirror) < 0 : !!PyErr_Occurred())
        Py_CLEAR(result);
    return result;
}

static PyObject *as_cupys(PyObject *Py_UNUSED(module), PyObject *object) {
    return pg_cupy_adopt(Py_NewRef(object), PG_IN_ITS_ORDER, NULL, 0);
}

int pg_cupy_adoption_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"as_cupys", as_cupys, METH_O,
         "as_cupys(a, /)\n--\n\nA plain array as a view that follows CuPy, or an object of a "
         "mirrored class as one of the mirror."},
        {0},
    };
    return (mirrors = PyDict_New()) && PyModule_AddObjectRef(module, "cupy_mirrors", mirrors) == 0
               ? PyModule_AddFunctions(module, functions)
               : -1;
}
