/* The primitives that read or write at places which depend on the data: kernels/pg/
 * search_sorted.cuh, tally.cuh, update.cuh and update_in_order.cuh. */
#include "engine/primitives/primitives.h"
#include "pg/abi/tally.h"

typedef struct {
    uint8_t entry, query, common;
    uint8_t edges, weighted, total, local; /* of a tally */
} search_key;

static void write_search_types(FILE *out, const search_key *key) {
    pg_write_prelude(out, pg_is_complex(key->common));
    fprintf(out, "typedef %s Entry;\ntypedef %s Query;\ntypedef %s Common;\n",
            pg_memory_type(key->entry), pg_memory_type(key->query),
            pg_dtypes[key->common].kernel_type);
}

static void write_search(FILE *out, const void *key) {
    write_search_types(out, key);
    fputs("#include \"pg/primitives/search_sorted.cuh\"\n", out);
}

int pg_search_sorted(const pg_view *sorted, const pg_view *queries, pg_dtype common, bool right,
                     const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_search_sorted", write_search};
    search_key key = {.entry = (uint8_t)sorted->dtype,
                      .query = (uint8_t)queries->dtype,
                      .common = (uint8_t)common};
    int64_t count = pg_view_size(sorted), size = pg_view_size(out);
    uint32_t side = right;
    pg_scratch scratch = pg_scratch_for(out);
    pg_address entries = pg_scratch_input(&scratch, sorted);
    pg_address wanted = pg_scratch_input(&scratch, queries), to = pg_scratch_output(&scratch, out);
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                      pg_divide_up(size, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      (void *[]){&entries, &count, &wanted, &size, &side, &to});
    return pg_scratch_release(&scratch);
}

static void write_tally(FILE *out, const void *key_bytes) {
    const search_key *key = key_bytes;
    write_search_types(out, key);
    fprintf(out,
            "typedef %s Total;\n"
            "constexpr bool EDGES = %d, WEIGHTED = %d;\nconstexpr int LOCAL_BINS = %d;\n"
            "#include \"pg/primitives/tally.cuh\"\n",
            key->total == PG_FLOAT64 ? "f64" : "u64", key->edges, key->weighted,
            key->local ? PG_TALLY_LOCAL_BINS(key->weighted) : 0);
}

int pg_tally(const pg_view *in, const pg_view *edges, const pg_view *weights, const pg_view *out) {
    static const pg_kernel_family family = {"pygpu_tally", write_tally};
    int64_t size = pg_view_size(in), count = pg_view_size(out);
    uint8_t common = (uint8_t)(edges ? edges->dtype : PG_INT64);
    search_key key = {.entry = common,
                      .query = (uint8_t)in->dtype,
                      .common = common,
                      .edges = edges != NULL,
                      .weighted = weights != NULL,
                      .total = (uint8_t)out->dtype,
                      .local = count <= PG_TALLY_LOCAL_BINS(weights)};
    pg_scratch scratch = pg_scratch_for(out);
    pg_address elements = pg_scratch_input(&scratch, in);
    pg_address amounts = weights ? pg_scratch_input(&scratch, weights) : 0;
    pg_address limits = edges ? pg_scratch_input(&scratch, edges) : 0;
    pg_address totals = pg_scratch_output(&scratch, out);
    pg_scratch_clear(&scratch, totals, count * out->itemsize);
    if (size)
        pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, &family, &key, sizeof key),
                          pg_counting_blocks(&scratch, size, PG_TALLY_LOADS * PG_TALLY_THREADS, 1),
                          PG_TALLY_THREADS,
                          (void *[]){&elements, &amounts, &size, &limits, &count, &totals});
    return pg_scratch_release(&scratch);
}

typedef struct {
    uint16_t operation, element, first, value, result, aligned;
} update_key;

static void write_update_function(FILE *out, const update_key *key) {
    pg_write_prelude(out, pg_is_complex(key->element) || pg_is_complex(key->value));
    if (pg_operations[key->operation].flags & PG_SPECIAL)
        fputs("#include \"pg/math/special.cuh\"\n", out);
    fprintf(out,
            "typedef %s Element;\ntypedef %s Stored;\ntypedef %s Given;\n"
            "PG_DEVICE Element update(Element element, Given value) {\n"
            "    const auto a = cast<%s>(element);\n    const auto b = cast<%s>(value);\n"
            "    return cast<Element>(",
            pg_dtypes[key->element].kernel_type, pg_memory_type(key->element),
            pg_memory_type(key->value), pg_dtypes[key->first].kernel_type,
            pg_dtypes[key->value].kernel_type);
    pg_write_call(out, key->operation, key->result);
    fputs(");\n}\n", out);
}

static void write_update(FILE *out, const void *key_bytes) {
    const update_key *key = key_bytes;
    write_update_function(out, key);
    fprintf(out,
            "constexpr bool ADDS = %d, RAISES = %d, LOWERS = %d;\n#include "
            "\"pg/primitives/update.cuh\"\n",
            key->operation == PG_OP_ADD, key->operation == PG_OP_MAXIMUM,
            key->operation == PG_OP_MINIMUM);
}

static void write_update_in_order(FILE *out, const void *key_bytes) {
    const update_key *key = key_bytes;
    write_update_function(out, key);
    fprintf(out, "constexpr bool ALIGNED = %d;\n#include \"pg/primitives/update_in_order.cuh\"\n",
            key->aligned);
}

bool pg_can_update(pg_operation operation, const pg_view *target) {
    return pg_is_associative(operation) && pg_view_is_aligned(target, target->itemsize) &&
           (target->itemsize <= 8 || operation == PG_OP_ADD);
}

static int launch_update(const pg_kernel_family *family, pg_operation operation, pg_dtype first,
                         pg_dtype result, const pg_view *target, const pg_view *offsets,
                         const pg_view *values) {
    update_key key = {(uint16_t)operation, (uint16_t)target->dtype,
                      (uint16_t)first,     (uint16_t)values->dtype,
                      (uint16_t)result,    pg_view_is_aligned(target, target->itemsize)};
    int64_t size = pg_view_size(offsets), step = pg_view_size(values) > 1;
    pg_scratch scratch = pg_scratch_for(target);
    pg_address places = pg_scratch_input(&scratch, offsets);
    pg_address from = values->storage == target->storage ? pg_scratch_copy(&scratch, values)
                                                         : pg_scratch_input(&scratch, values);
    pg_address to = pg_scratch_output(&scratch, target);
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, family, &key, sizeof key),
                      pg_divide_up(size, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      (void *[]){&to, &places, &from, &step, &size});
    return pg_scratch_release(&scratch);
}

int pg_update(pg_operation operation, const pg_view *target, const pg_view *offsets,
              const pg_view *values) {
    static const pg_kernel_family family = {"pygpu_update", write_update};
    return launch_update(&family, operation, values->dtype, values->dtype, target, offsets, values);
}

int pg_update_in_order(pg_operation operation, pg_dtype first, pg_dtype result,
                       const pg_view *target, const pg_view *offsets, const pg_view *values) {
    static const pg_kernel_family family = {"pygpu_update_in_order", write_update_in_order};
    return launch_update(&family, operation, first, result, target, offsets, values);
}
