/* What the kernels that fold an operation over many elements share: the text of the operation, and
 * the type of a partial result. */
#include "engine/primitives/primitives.h"

void pg_write_call(FILE *out, pg_operation operation, pg_dtype result) {
    const pg_operation_facts *facts = &pg_operations[operation];
    const char *widen = facts->flags & PG_KEEPS_HALF ? "" : "widen";
    fprintf(out, "cast<%s>(op::%s(%s%s(a)", pg_dtypes[result].kernel_type, facts->name,
            facts->flags & PG_REPORTS ? "Reporter{}, " : "", widen);
    if (facts->arity == 2)
        fprintf(out, ", %s(b)", widen);
    fputs("))", out);
}

bool pg_is_associative(pg_operation operation) {
    switch (operation) {
    case PG_OP_ADD:
    case PG_OP_MULTIPLY:
    case PG_OP_MAXIMUM:
    case PG_OP_MINIMUM:
    case PG_OP_FMAX:
    case PG_OP_FMIN:
    case PG_OP_LOGICAL_AND:
    case PG_OP_LOGICAL_OR:
    case PG_OP_LOGICAL_XOR:
    case PG_OP_BITWISE_AND:
    case PG_OP_BITWISE_OR:
    case PG_OP_BITWISE_XOR:
    case PG_OP_LOGADDEXP:
    case PG_OP_LOGADDEXP2:
    case PG_OP_HYPOT:
    case PG_OP_GCD: return true;
    default: return false;
    }
}

pg_dtype pg_fold_dtype(const pg_fold *fold) {
    return fold->out == PG_FLOAT16 && pg_is_associative(fold->operation) ? PG_FLOAT32 : fold->out;
}

bool pg_fold_is_scaled(const pg_fold *fold) {
    return fold->operation == PG_OP_MULTIPLY && fold->out != PG_BOOL && !pg_is_integer(fold->out);
}

int pg_fold_bytes(const pg_fold *fold) {
    return pg_dtypes[pg_fold_dtype(fold)].size * (pg_fold_is_scaled(fold) ? 2 : 1);
}

void pg_write_fold(FILE *out, const pg_fold *fold) {
    pg_dtype number = pg_fold_dtype(fold);
    pg_write_prelude(out, pg_is_complex(fold->in) || pg_is_complex(fold->out));
    fprintf(out,
            "#include \"pg/math/scaled.cuh\"\n"
            "struct Fold {\n    typedef %s Number;\n    typedef %s Value;\n",
            pg_dtypes[number].kernel_type, pg_fold_is_scaled(fold) ? "Scaled<Number>" : "Number");
    if (fold->of_scaled)
        fputs("    typedef Value In, Out;\n"
              "    static PG_DEVICE Value read(In x) { return x; }\n"
              "    static PG_DEVICE Out write(Value x) { return x; }\n",
              out);
    else
        fprintf(
            out,
            "    typedef %s In;\n    typedef %s Out;\n"
            "    static PG_DEVICE Value read(In x) { return Value(cast<Number>(cast<%s>(x))); }\n"
            "    static PG_DEVICE Out write(Value x) { return cast<Out>(Number(x)); }\n",
            pg_memory_type(fold->in), pg_dtypes[fold->out].kernel_type,
            pg_dtypes[fold->in == PG_BOOL ? PG_BOOL : fold->out].kernel_type);
    fputs("    static PG_DEVICE Value join(Value a, Value b) { return ", out);
    if (pg_fold_is_scaled(fold))
        fputs("a * b", out);
    else
        pg_write_call(out, fold->operation, number);
    fputs("; }\n};\n", out);
}
