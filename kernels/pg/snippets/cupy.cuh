// What a snippet in CuPy's dialect may use without an #include. loop_source.py adds
// cupy/carray.cuh, cupy_extras.cuh, and cupy/atomics.cuh where it is wanted.
#pragma once
#include "cupy/complex.cuh"
#include "float.h"
#include "limits.h"
#include "math.h"
#include "pg/snippets/loops.cuh"
#ifndef PG_OWN_STDINT
#include "stdint.h"
#endif
