#include "python/peers/peers.h"

int pg_peer_attributes_init(PyObject *Py_UNUSED(module)) { return 0; }
