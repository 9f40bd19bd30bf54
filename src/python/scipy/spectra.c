#include "python/scipy/scipy.h"

int pg_spectra_init(PyObject *Py_UNUSED(module)) { return 0; }
