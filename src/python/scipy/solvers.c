#include "python/scipy/scipy.h"

int pg_solvers_init(PyObject *Py_UNUSED(module)) { return 0; }
