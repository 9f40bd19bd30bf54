/* The work on a pattern alone: survey.cuh, locate.cuh and cut.cuh of kernels/pg/sparse/. */
#include "engine/sparse/sparse.h"
#include "engine/tuning.h"

typedef enum { SURVEY, LOCATE, CUT } pattern_task;

typedef struct {
    uint8_t task, index;
} pattern_key;

static void write_pattern(FILE *out, const void *key_bytes) {
    const pattern_key *key = key_bytes;
    fprintf(
        out, "#include \"pg/types.cuh\"\ntypedef pg::%s Index;\n#include \"pg/sparse/%s.cuh\"\n",
        pg_dtypes[key->index].kernel_type, (const char *[]){"survey", "locate", "cut"}[key->task]);
}

static void launch(pg_scratch *scratch, pattern_task task, const pg_csr *matrix, int64_t threads,
                   const pg_value *values) {
    static const pg_kernel_family families[] = {{"pygpu_sparse_survey", write_pattern},
                                                {"pygpu_sparse_locate", write_pattern},
                                                {"pygpu_sparse_cut", write_pattern}};
    pattern_key key = {(uint8_t)task, (uint8_t)matrix->indptr->dtype};
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &families[task], &key, sizeof key),
                      pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS, values);
}

pg_pattern pg_scratch_pattern(pg_scratch *scratch, const pg_csr *matrix) {
    pg_pattern pattern = {.rows = matrix->indptr->shape[0] - 1,
                          .entries = matrix->indices->shape[0]};
    pattern.indptr = pg_scratch_input(scratch, matrix->indptr);
    pattern.indices = pg_scratch_input(scratch, matrix->indices);
    return pattern;
}

int pg_survey_pattern(const pg_csr *matrix, const pg_view *findings) {
    enum { MOST_THREADS = PG_BUSY_BLOCKS * PG_BLOCK_THREADS };
    pg_scratch scratch = pg_scratch_for(findings);
    PG_SCRATCH_EXPECT(&scratch, matrix->indptr, matrix->indices);
    pg_pattern pattern = pg_scratch_pattern(&scratch, matrix);
    pg_address to = pg_scratch_output(&scratch, findings);
    pg_scratch_clear(&scratch, to, (int64_t)pg_view_bytes(findings));
    int64_t threads = 1 + (pattern.rows + pattern.entries) / PG_STEPS_PER_THREAD;
    launch(&scratch, SURVEY, matrix, threads < MOST_THREADS ? threads : MOST_THREADS,
           PG_VALUES(pattern, to));
    return pg_scratch_release(&scratch);
}

int pg_locate_entries(const pg_csr *matrix, const pg_view *rows, const pg_view *columns,
                      const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, matrix->indptr, matrix->indices, rows, columns);
    pg_pattern pattern = pg_scratch_pattern(&scratch, matrix);
    pg_address i = pg_scratch_input(&scratch, rows), j = pg_scratch_input(&scratch, columns);
    pg_address to = pg_scratch_output(&scratch, out);
    int64_t size = pg_view_size(out);
    launch(&scratch, LOCATE, matrix, size, PG_VALUES(pattern, i, j, to, size));
    return pg_scratch_release(&scratch);
}

int64_t pg_count_tiles(const pg_csr *matrix) {
    return pg_divide_up(matrix->indptr->shape[0] - 1 + matrix->indices->shape[0],
                        PG_SPARSE_SPACING);
}

int pg_cut_into_tiles(const pg_csr *matrix, const pg_view *cuts) {
    pg_scratch scratch = pg_scratch_for(cuts);
    pg_pattern pattern = pg_scratch_pattern(&scratch, matrix);
    pg_address to = pg_scratch_output(&scratch, cuts);
    int64_t count = pg_count_tiles(matrix) + 1;
    launch(&scratch, CUT, matrix, count, PG_VALUES(pattern, to, count));
    return pg_scratch_release(&scratch);
}
