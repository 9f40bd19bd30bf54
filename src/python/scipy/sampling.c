#include "python/scipy/scipy.h"

int pg_sampling_init(PyObject *Py_UNUSED(module)) { return 0; }
