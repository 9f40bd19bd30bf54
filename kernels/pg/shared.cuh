// A block's dynamic shared memory. The cpu device rewrites `extern __shared__` only in users' text.
#pragma once
#include "pg/abi/common.h"
#include "pg/types.cuh"

namespace pg {
template <class T> PG_DEVICE T *shared_values() {
#ifdef PG_CPU
    return reinterpret_cast<T *>(pg_cpu::shared_bytes);
#else
    extern __shared__ __align__(PG_WORD_BYTES) char shared_bytes[];
    return reinterpret_cast<T *>(shared_bytes);
#endif
}
} // namespace pg
