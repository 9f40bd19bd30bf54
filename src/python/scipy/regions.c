#include "python/scipy/scipy.h"

int pg_regions_init(PyObject *Py_UNUSED(module)) { return 0; }
