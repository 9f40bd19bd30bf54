#include "engine/solvers/pivots.h"

#include "engine/primitives/primitives.h"

static void write_source(FILE *out, const void *key) {
    (void)key;
    fputs("#include \"pg/solvers/pivots.cuh\"\n", out);
}

int pg_order_of_pivots(const pg_view *pivots, bool inverse, const pg_view *order) {
    static const pg_kernel_family family = {"pygpu_pivots", write_source};
    int count = (int)pivots->shape[pivots->rank - 1], rows = (int)order->shape[order->rank - 1];
    int64_t size = pg_view_size(order);
    pg_scratch scratch = pg_scratch_for(order);
    pg_address from = pg_scratch_input(&scratch, pivots), to = pg_scratch_output(&scratch, order);
    scratch.work += (double)size * count;
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, "", 1),
                      pg_divide_up(size, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      PG_VALUES(from, count, inverse, to, rows, size));
    return pg_scratch_release(&scratch);
}
