/* The base of pygpu.cupy.ndarray. */
#include "python/cupy/cupy.h"

PyTypeObject *pg_cupy_type;

static PyObject *register_cupy(PyObject *Py_UNUSED(module), PyObject *cls) {
    pg_cupy_type = (PyTypeObject *)Py_NewRef(cls);
    pg_cupy_type->tp_dealloc = pg_array_type->tp_dealloc;
    Py_RETURN_NONE;
}

int pg_cupy_arrays_init(PyObject *module) {
    static PyMethodDef functions[] = {{"register_cupy", register_cupy, METH_O, NULL}, {0}};
    return PyModule_AddFunctions(module, functions);
}
