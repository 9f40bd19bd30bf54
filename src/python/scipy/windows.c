#include "python/scipy/scipy.h"

int pg_windows_init(PyObject *Py_UNUSED(module)) { return 0; }
