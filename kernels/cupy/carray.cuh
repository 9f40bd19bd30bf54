// What whole kernels use of CuPy's header of this name. Its CArray and CIndexer are left out, as
// CuPy passes those only to its own kernels.
#pragma once
#include "math.h"

extern "C++" {
#include "pg/types.cuh"

// The toolkit's __half is no float16, since it does not mix with a float in arithmetic.
#ifdef __CUDA_FP16_H__
namespace pg::beside_toolkit {
#include "pg/snippets/half.cuh"
}
typedef pg::beside_toolkit::__half float16;
#else
#include "pg/snippets/half.cuh"
typedef __half float16;
#endif
}

#define CUPY_FOR(i, n)                                                                             \
    for (ptrdiff_t i = ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; i < (n);                  \
         i += ptrdiff_t(blockDim.x) * gridDim.x)
