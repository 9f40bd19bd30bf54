/* Combining values with the elements that offsets name, as ufunc.at does:
 * kernels/pg/primitives/update.cuh by atomics, and update_in_order.cuh without. */
#include "engine/primitives/primitives.h"

typedef struct {
    uint16_t operation;
    uint16_t element, first, value, result; /* dtypes, as pg_update_in_order names them */
    uint16_t aligned;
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
            "constexpr bool ADDS = %d, RAISES = %d, LOWERS = %d;\n"
            "#include \"pg/primitives/update.cuh\"\n",
            key->operation == PG_OP_ADD, key->operation == PG_OP_MAXIMUM,
            key->operation == PG_OP_MINIMUM);
}

static void write_update_in_order(FILE *out, const void *key_bytes) {
    const update_key *key = key_bytes;
    write_update_function(out, key);
    fprintf(out, "constexpr bool ALIGNED = %d;\n#include \"pg/primitives/update_in_order.cuh\"\n",
            key->aligned);
}

/* An atomic takes at most 8 bytes, but a complex sum is two real ones. */
bool pg_can_update(pg_operation operation, const pg_view *target) {
    return pg_is_associative(operation) && pg_view_is_aligned(target, target->itemsize) &&
           (target->itemsize <= 8 || operation == PG_OP_ADD);
}

static int launch_update(const pg_kernel_family *family, pg_operation operation, pg_dtype first,
                         pg_dtype result, const pg_view *target, const pg_view *offsets,
                         int64_t run, const pg_view *values) {
    update_key key = {(uint16_t)operation, (uint16_t)target->dtype,
                      (uint16_t)first,     (uint16_t)values->dtype,
                      (uint16_t)result,    pg_view_is_aligned(target, target->itemsize)};
    int64_t size = pg_view_size(offsets) * run, step = pg_view_size(values) > 1;
    pg_scratch scratch = pg_scratch_for(target);
    PG_SCRATCH_EXPECT(&scratch, offsets, values, target);
    pg_address places = pg_scratch_input(&scratch, offsets);
    /* Values that share the target's memory could be updated before they are read. */
    pg_address from = values->storage == target->storage ? pg_scratch_copy(&scratch, values)
                                                         : pg_scratch_input(&scratch, values);
    pg_address to = pg_scratch_output(&scratch, target);
    pg_scratch_launch(&scratch, pg_scratch_kernel(&scratch, family, &key, sizeof key),
                      pg_divide_up(size, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      PG_VALUES(to, places, from, step, run, size));
    return pg_scratch_release(&scratch);
}

int pg_update(pg_operation operation, const pg_view *target, const pg_view *offsets, int64_t run,
              const pg_view *values) {
    static const pg_kernel_family family = {"pygpu_update", write_update};
    return launch_update(&family, operation, values->dtype, values->dtype, target, offsets, run,
                         values);
}

int pg_update_in_order(pg_operation operation, pg_dtype first, pg_dtype result,
                       const pg_view *target, const pg_view *offsets, int64_t run,
                       const pg_view *values) {
    static const pg_kernel_family family = {"pygpu_update_in_order", write_update_in_order};
    return launch_update(&family, operation, first, result, target, offsets, run, values);
}
