#include "python/scipy/scipy.h"

int pg_sparse_init(PyObject *Py_UNUSED(module)) { return 0; }
