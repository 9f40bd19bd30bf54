// What whole kernels use of CuPy's header of this name. Its CArray and CIndexer are left out, as
// CuPy passes those only to its own kernels.
#pragma once
#include "math.h"

#ifndef __CUDA_FP16_H__ // the toolkit's header, which has a __half of its own
extern "C++" {
#include "pg/snippets/half.cuh"
}
#endif
typedef __half float16;

#define CUPY_FOR(i, n)                                                                             \
    for (ptrdiff_t i = ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; i < (n);                  \
         i += ptrdiff_t(blockDim.x) * gridDim.x)
