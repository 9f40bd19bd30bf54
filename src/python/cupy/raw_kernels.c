#include "python/cupy/cupy.h"

int pg_cupy_raw_kernels_init(PyObject *Py_UNUSED(module)) { return 0; }
