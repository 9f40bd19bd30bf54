// What the kernels that write and read planes share. src/engine/ranks/ranks.h defines the terms.
#pragma once
#include "pg/abi/ranks.h"
#include "pg/primitives/sort_keys.cuh"

namespace pg {
// The plane's next word is PG_PLANES_TOGETHER further on.
PG_DEVICE u32 *word_of(const pg_planes_call &call, u32 plane, wrapping<Count> word) {
    const wrapping<Count> group = plane / PG_PLANES_TOGETHER * wrapping<Count>(call.plane_words);
    return call.planes + ((group + word) * PG_PLANES_TOGETHER + plane % PG_PLANES_TOGETHER);
}

// A plane that does not vary has this element's bit everywhere.
PG_DEVICE Bits first_element(const pg_planes_call &call) {
    return *static_cast<const Bits *>(call.from);
}
} // namespace pg
