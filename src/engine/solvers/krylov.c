#include "engine/solvers/krylov.h"

#include <string.h>

#include "engine/primitives/primitives.h"
#include "engine/tuning.h"

typedef struct {
    char method[15];
    uint8_t dtype;
} kernel_key;

static void write_source(FILE *out, const void *bytes) {
    const kernel_key *key = bytes;
    pg_write_prelude(out, true);
    fprintf(out, "typedef %s T;\n#include \"pg/solvers/%s.cuh\"\n",
            pg_dtypes[key->dtype].kernel_type, key->method);
}

/* Sets the share of each block, and returns how many there are. That depends only on the sizes, and
 * so does the order of the sums. */
static int64_t deal_to_blocks(pg_sweep *sweep, int itemsize) {
    /* One block merges the sums of all, and with a basis each has a sum for each row. */
    int64_t most = PG_BUSY_BLOCKS / 2;
    if (most * sweep->rows * PG_SWEEP_ROW_BYTES > PG_PARTIAL_BYTES)
        most = PG_PARTIAL_BYTES / PG_SWEEP_ROW_BYTES / sweep->rows;
    /* Even one element gives a thread a load for each row of a basis. */
    int64_t tile = (int64_t)PG_BLOCK_THREADS * (sweep->rows ? 1 : PG_SWEEP_THREAD_BYTES / itemsize);
    int64_t tiles = sweep->length ? pg_divide_up(sweep->length, tile) : 1;
    int64_t each = pg_divide_up(tiles, most);
    sweep->share = each * tile;
    return pg_divide_up(tiles, each);
}

int pg_krylov_sweep(const pg_krylov_call *call) {
    static const pg_kernel_family family = {"pygpu_krylov", write_source};
    kernel_key key = {.dtype = (uint8_t)call->dtype};
    memcpy(key.method, call->method, strnlen(call->method, sizeof key.method - 1));
    pg_sweep sweep = call->sweep;
    pg_scratch scratch = pg_scratch_for(call->state);
    pg_scratch_expect(&scratch, call->operands + call->written, PG_SWEEP_OPERANDS - call->written);
    for (int i = PG_SWEEP_OPERANDS; i--;) { /* so the inputs come first */
        const pg_view *view = call->operands[i];
        if (!view)
            continue;
        sweep.operands[i] = i < call->written ? pg_scratch_output(&scratch, view)
                                              : pg_scratch_input(&scratch, view);
        if (view->rank == 2) {
            sweep.rows = (int)view->shape[0];
            sweep.pitch = view->shape[1];
        }
    }
    sweep.state = pg_scratch_output(&scratch, call->state);
    int64_t blocks = deal_to_blocks(&sweep, pg_dtypes[call->dtype].size);
    scratch.failed =
        scratch.failed || !(sweep.workspace = pg_stream_workspace(scratch.context, scratch.stream));
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), blocks,
                      PG_BLOCK_THREADS, PG_VALUES(sweep));
    return pg_scratch_release(&scratch);
}
