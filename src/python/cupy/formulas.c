#include "python/cupy/cupy.h"

int pg_cupy_formulas_init(PyObject *Py_UNUSED(module)) { return 0; }
