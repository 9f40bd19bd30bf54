/* Reductions by label: kernels/pg/regions/measure.cuh. */
#include "engine/regions/regions.h"
#include "engine/tuning.h"

enum {
    /* Up to here one block clears the records and another writes the results, each in passing. */
    FEW_LABELS = 2048,
    STEP = PG_BLOCK_THREADS * PG_MEASURE_LANES,
};

typedef struct {
    uint8_t measure, rank, element, label;
} measure_key;

static void write_measure(FILE *out, const void *key_bytes) {
    const measure_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\n"
            "typedef pg::%s Element;\ntypedef pg::u%d Bits;\ntypedef pg::%s Label;\n"
            "constexpr int MEASURE = %d, RANK = %d;\n#include \"pg/regions/measure.cuh\"\n",
            pg_memory_type(key->element), 8 * pg_dtypes[key->element].size,
            pg_memory_type(key->label), key->measure, key->rank);
}

static void write_list(FILE *out, const void *key) {
    (void)key;
    fputs("#include \"pg/regions/list_labels.cuh\"\n", out);
}

/* Makes the index's table, and returns zeroed records. */
static pg_address prepare(pg_scratch *scratch, pg_label_index *index, int64_t record_bytes) {
    static const pg_kernel_family family = {"pygpu_list_labels", write_list};
    bool is_few = index->count <= FEW_LABELS;
    while (index->labels && 1LL << index->table_bits < 3LL * index->count)
        index->table_bits++;
    int64_t table_bytes = (int64_t)pg_round_up(4 + ((size_t)4 << index->table_bits), PG_WORD_BYTES);
    int64_t bytes = table_bytes + index->count * record_bytes;
    pg_address memory = index->table = pg_scratch_bytes(scratch, bytes, !is_few);
    uint32_t words = is_few ? (uint32_t)(bytes / 8) : 0;
    if (is_few || index->labels)
        pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, "", 1),
                          is_few ? 1 : pg_divide_up(index->count, PG_MAX_BLOCK_THREADS),
                          PG_MAX_BLOCK_THREADS, PG_VALUES(*index, memory, words));
    return memory + (pg_address)table_bytes;
}

int pg_measure(const pg_measure_request *request, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_measure", write_measure};
    const pg_view *values = request->values, *labels = request->labels;
    int measure = request->measure;
    bool has_coordinates = measure == PG_MEASURE_CENTRE || measure == PG_MEASURE_BOX;
    measure_key key = {.measure = (uint8_t)(measure == PG_MEASURE_MEAN ? PG_MEASURE_SUM : measure),
                       .rank = (uint8_t)(has_coordinates ? labels->rank : 1),
                       .element = (uint8_t)(values ? values->dtype : PG_UINT32),
                       .label = (uint8_t)labels->dtype};
    pg_measurement m = {.size = pg_view_size(labels),
                        .slots = request->count,
                        .divides = measure != PG_MEASURE_SUM};
    for (int axis = 0; has_coordinates && axis < labels->rank; axis++) {
        if (labels->shape[axis] > INT32_MAX)
            return pg_fail(PG_VALUE_ERROR,
                           "an axis of shape %s is too long to measure along; measure it in parts",
                           pg_format_shape(labels->rank, labels->shape).text);
        m.extents[axis] = (unsigned)(m.size ? labels->shape[axis] : 1);
    }
    m.block_size = STEP * (m.size ? pg_divide_up(m.size, (int64_t)STEP * PG_BUSY_BLOCKS) : 1);

    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, values, labels, request->index, request->given);
    pg_label_index index = {.first = request->first, .count = (unsigned)request->count};
    m.values = values ? pg_scratch_input(&scratch, values) : 0;
    m.labels = pg_scratch_input(&scratch, labels);
    m.given = request->given ? pg_scratch_input(&scratch, request->given) : 0;
    index.labels = request->index ? pg_scratch_input(&scratch, request->index) : 0;
    m.out = pg_scratch_output(&scratch, out);
    if (index.count <= FEW_LABELS && !scratch.failed)
        scratch.failed = !(m.workspace = pg_stream_workspace(scratch.context, scratch.stream));
    m.records = prepare(&scratch, &index, PG_RECORD_BYTES(key.measure, key.rank));
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                      m.size ? pg_divide_up(m.size, m.block_size) : 1, PG_BLOCK_THREADS,
                      PG_VALUES(m, index));
    m.block_size = 0;
    if (!m.workspace)
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                          pg_divide_up(index.count, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                          PG_VALUES(m, index));
    return pg_scratch_release(&scratch);
}
