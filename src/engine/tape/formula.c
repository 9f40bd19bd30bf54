/* A formula as one request. Its inputs and its output meet hazards as any operation's do, and the
 * steps between them are only nodes. */
#include "engine/tape/request.h"

int pg_record_formula(const pg_formula *formula, const pg_input *inputs, const pg_view *out) {
    if (out->rank > PG_MAX_FORMULA_RANK)
        return pg_fail(PG_VALUE_ERROR, "a formula takes up to %d axes, not %d; reshape the arrays",
                       PG_MAX_FORMULA_RANK, out->rank);
    return pg_submit(&(pg_request){
        .context = out->storage->context,
        .node = {.kind = PG_NODE_OPERATION, .code = PG_OP_COPY, .dtype = (uint8_t)out->dtype},
        .formula = formula,
        .inputs = inputs,
        .input_count = formula->input_count,
        .space = out,
        .out = out,
        .out_role = PG_ROLE_STORE,
        .is_plain = true,
    });
}

/* An input may take a cast, and a scalar two words. */
pg_room pg_room_for_formula(const pg_formula *formula) {
    return (pg_room){.nodes =
                         2 * formula->input_count + formula->constant_count + formula->step_count,
                     .reads = formula->input_count,
                     .scalar_words = 2 * (formula->input_count + formula->constant_count)};
}

int pg_tape_add_formula(pg_tape *tape, const pg_formula *formula, const int *inputs) {
    int nodes[PG_MAX_INPUTS + PG_MAX_CONSTANTS + PG_MAX_STEPS], count = 0, last = 0;
    for (int i = 0; i < formula->input_count; i++)
        last = nodes[count++] = inputs[i];
    for (int i = 0; i < formula->constant_count; i++) {
        const pg_input *constant = &formula->constants[i];
        last = nodes[count++] = pg_tape_add_scalar(tape, constant->dtype, &constant->value);
    }
    for (int i = 0; i < formula->step_count; i++) {
        const pg_step *step = &formula->steps[i];
        int arity = pg_operations[step->operation].arity, arguments[PG_MAX_ARITY];
        for (int k = 0; k < arity; k++)
            arguments[k] = nodes[step->arguments[k]];
        last = nodes[count++] =
            pg_tape_add_operation(tape, step->operation, step->dtype, arity, arguments);
    }
    return last;
}
