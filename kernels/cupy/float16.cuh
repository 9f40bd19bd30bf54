// float16, which is in that header here.
#pragma once
#include "cupy/carray.cuh"
