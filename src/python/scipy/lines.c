#include "python/scipy/scipy.h"

int pg_lines_init(PyObject *Py_UNUSED(module)) { return 0; }
