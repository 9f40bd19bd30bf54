// Under PYGPU_DEBUG=1 a snippet's bad index is reported, and reaches only a stand-in.
#pragma once
#include "pg/abi/snippet.h"
#include "pg/types.cuh"

namespace pg {
template <class T>
PG_DEVICE T *report_bad_index(volatile pg_snippet_bounds *bounds, i64 index, i64 size, int what) {
    bounds->index = index;
    bounds->size = size;
    bounds->exceeded = what;
    // Not a local: NVRTC 13.0 then takes the element too for local memory, and drops the access.
    alignas(T) static char stand_in[sizeof(T)];
    return reinterpret_cast<T *>(stand_in);
}
} // namespace pg
