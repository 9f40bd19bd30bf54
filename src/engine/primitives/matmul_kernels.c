/* Launching the kernels of kernels/pg/primitives/matmul.cuh. */
#include "engine/primitives/matmul_methods.h"

#include "engine/primitives/primitives.h"

typedef struct {
    uint8_t dtype;
    uint8_t tiled; /* a block for each tile of the result, else a thread for each element */
    uint8_t terms; /* of a tile */
    uint8_t wide;  /* the results are counted in 64 bits */
    uint8_t m, n;  /* of a thin product, else 0 */
} kernel_key;

static void write_source(FILE *out, const void *bytes) {
    const kernel_key *key = bytes;
    pg_write_prelude(out, pg_is_complex(key->dtype));
    fprintf(out,
            "#include \"pg/primitives/matmul.cuh\"\n"
            "extern \"C\" __global__ void __launch_bounds__(%d)\n"
            "pygpu_matmul(PG_PARAMETER(pg_matmul_problem) product) {\n",
            PG_BLOCK_THREADS);
    const char *type = pg_dtypes[key->dtype].kernel_type;
    if (key->m)
        fprintf(out, "    matmul::thin<%s, %d, %d>(product);\n}\n", type, key->m, key->n);
    else if (key->tiled)
        fprintf(out, "    matmul::tiled<%s, pg_matmul_terms(%d)>(product);\n}\n", type, key->terms);
    else
        fprintf(out, "    matmul::direct<%s, %s>(product);\n}\n", type, key->wide ? "u64" : "u32");
}

bool pg_matmul_is_tiny(const pg_matmul *p) {
    int64_t m = rows(&p->c), n = columns(&p->c), k = columns(&p->a);
    return (k <= 8 && (m <= 8 || n <= 8)) || (k <= 64 && pg_view_size(&p->c) <= 4096);
}

static pg_matmul_matrices matrices_of(const pg_view *view) {
    return (pg_matmul_matrices){pg_view_address(view), view->strides[0], row_stride(view),
                                column_stride(view)};
}

static int launch(pg_context *context, const pg_matmul *p, kernel_key key, pg_grid grid) {
    static const pg_kernel_family family = {"pygpu_matmul", write_source};
    pg_matmul_problem given = {.a = matrices_of(&p->a),
                               .b = matrices_of(&p->b),
                               .c = matrices_of(&p->c),
                               .count = p->c.shape[0],
                               .m = rows(&p->c),
                               .n = columns(&p->c),
                               .k = columns(&p->a)};
    pg_scratch scratch = {.context = context, .stream = &context->default_stream};
    scratch.is_urgent = p->a.storage->escaped || p->b.storage->escaped || p->c.storage->escaped;
    scratch.work = (double)(given.count * given.m * given.n) * (double)given.k * p->c.itemsize;
    pg_scratch_launch_grid(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key), grid,
                           PG_VALUES(given));
    return pg_scratch_release(&scratch);
}

static int launch_over_results(pg_context *context, const pg_matmul *p, bool tiled,
                               pg_matmul_terms terms) {
    int64_t results = pg_view_size(&p->c), m = rows(&p->c), n = columns(&p->c);
    int64_t blocks =
        tiled ? p->c.shape[0] * pg_divide_up(m, PG_MATMUL_TILE) * pg_divide_up(n, PG_MATMUL_TILE)
              : pg_divide_up(results, PG_BLOCK_THREADS);
    kernel_key key = {.dtype = (uint8_t)p->dtype,
                      .tiled = tiled,
                      .terms = (uint8_t)terms,
                      .wide = !tiled && results > INT32_MAX};
    enum { MAX_BLOCKS = 1 << 20 }; /* the kernels loop over what is left */
    pg_grid grid = {
        {(unsigned)(blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS), 1, 1}, {PG_BLOCK_THREADS, 1, 1}, 0};
    return launch(context, p, key, grid);
}

int pg_matmul_launch(pg_context *context, const pg_matmul *p) {
    bool tiled = !is_floating(p->dtype) && !pg_matmul_is_tiny(p) &&
                 (rows(&p->c) * columns(&p->c) >= 256 || columns(&p->a) > INT32_MAX);
    return launch_over_results(context, p, tiled, PG_PRODUCTS);
}

int pg_distances(pg_matmul_terms terms, const pg_view *a, const pg_view *b, const pg_view *c) {
    pg_context *context = c->storage->context;
    pg_matmul p = {.a = *a, .b = *b, .c = *c, .dtype = PG_FLOAT64};
    pg_view_insert_axis(&p.a, 0, 1);
    pg_view_insert_axis(&p.b, 0, 1);
    pg_view_insert_axis(&p.c, 0, 1);
    return pass_gates(context, &p) < 0 ? -1 : launch_over_results(context, &p, true, terms);
}

bool pg_matmul_is_thin(const pg_matmul *p) {
    enum { MAX_SIDE = 16, MAX_RESULT_BYTES = 256, MIN_TERMS = 2048 };
    return p->c.rank == 2 && p->dtype >= PG_FLOAT32 && columns(&p->a) >= MIN_TERMS &&
           rows(&p->c) <= MAX_SIDE && columns(&p->c) <= MAX_SIDE &&
           pg_view_size(&p->c) * pg_dtypes[p->dtype].size <= MAX_RESULT_BYTES;
}

/* The kernel leaves a result for each warp, and the tape adds those up. */
int pg_matmul_launch_thin(pg_context *context, pg_matmul *p) {
    /* The grid decides the order of summation, so it must not depend on the GPU. This gives four
     * blocks to each of an H100's 132 multiprocessors. */
    enum { MAX_BLOCKS = 528 };
    int64_t blocks = pg_divide_up(columns(&p->a), 4 * (int64_t)PG_BLOCK_THREADS);
    pg_grid grid = {{(unsigned)(blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS), 1, 1},
                    {PG_WARP_THREADS, PG_BLOCK_THREADS / PG_WARP_THREADS, 1},
                    0};
    kernel_key key = {
        .dtype = (uint8_t)p->dtype, .m = (uint8_t)rows(&p->c), .n = (uint8_t)columns(&p->c)};
    pg_view_insert_axis(&p->a, 0, 1);
    pg_view_insert_axis(&p->b, 0, 1);
    pg_view_insert_axis(&p->c, 0, 1);
    pg_view result = p->c, *partials = &p->c;
    partials->shape[0] = (int64_t)grid.grid[0] * grid.block[1];
    pg_view_set_dtype(partials, p->dtype);
    if (pg_view_allocate(partials, context, NULL) < 0)
        return -1;
    pg_input input = pg_array_input(partials, p->dtype);
    bool failed = pass_gates(context, p) < 0 || launch(context, p, key, grid) < 0 ||
                  pg_record_reduction(PG_REDUCER_SUM, &input, 1u << 0, &result) < 0;
    pg_storage_release(partials->storage);
    return failed ? -1 : 0;
}
