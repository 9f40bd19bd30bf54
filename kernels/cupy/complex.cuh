// complex<float> and complex<double> under CuPy's names. Calls find the type's functions in its own
// namespace, so those need no declaration here.
#pragma once
#include "thrust/complex.h"

using thrust::complex;
using thrust::polar; // whose arguments are real
