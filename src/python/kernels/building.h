/* Compiling a user's source. The wait for it holds no lock, and Ctrl-C ends it. */
#ifndef PG_BUILDING_H
#define PG_BUILDING_H

#include "python/driver/driver.h"

/* Gives the loaded module, and its image in a new bytes object. Either may be NULL. */
int pg_build_module(pg_context *, const pg_source *, void **module, PyObject **image);

#endif
