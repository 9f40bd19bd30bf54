/* Floats as integers, with CUDA's values where the integers cannot hold them: the nearest of 32 or
 * 64 bits, of which a narrower type takes the low ones. So -1.0 is 0 as a uint8, and NumPy's 255.
 */
#include "python/cupy/cupy.h"

int pg_saturate_into(pg_array *integers, const pg_array *floats) {
    const pg_dtype_facts *to = &pg_dtypes[integers->view.dtype];
    bool is_signed = to->kind == 'i', is_wide = to->size == 8;
    pg_operation operation = is_wide ? (is_signed ? PG_OP_C_INT64 : PG_OP_C_UINT64)
                                     : (is_signed ? PG_OP_C_INT32 : PG_OP_C_UINT32);
    pg_dtype nearest =
        is_wide ? (is_signed ? PG_INT64 : PG_UINT64) : (is_signed ? PG_INT32 : PG_UINT32);
    const pg_view *from = &floats->view;
    pg_input input = pg_array_input(from, from->dtype == PG_FLOAT64 ? PG_FLOAT64 : PG_FLOAT32);
    return pg_view_size(from)
               ? PG_ALLOCATING(pg_context_of(integers),
                               pg_record(operation, &input, nearest, &integers->view))
               : 0;
}
