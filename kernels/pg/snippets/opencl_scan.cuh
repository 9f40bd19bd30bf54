// What comes before the text of a scan kernel of pygpu.cl, which is in OpenCL C.
#pragma once
#include "pg/snippets/scan.cuh"

// Last, since it has operators and functions in the global namespace.
#include "pg/snippets/opencl.cuh"
