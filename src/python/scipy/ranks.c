#include "python/scipy/scipy.h"

int pg_ranks_init(PyObject *Py_UNUSED(module)) { return 0; }
