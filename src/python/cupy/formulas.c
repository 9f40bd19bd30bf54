/* The Formula type. Each output has a formula of the engine's to itself. */
#include "python/cupy/formulas.h"

enum {
    MAX_OUTPUTS = 8,
    MAX_PARAMETERS = 32, /* so that a set of them is the bits of a word */
    MAX_COST = 1024,     /* of all outputs together, which then still share a tape */
};

/* Parameters are numbered with the inputs first. */
typedef struct {
    uint8_t parameters[PG_MAX_INPUTS]; /* that are the formula's inputs */
    pg_formula formula;
} output_formula;

typedef struct {
    PyObject_VAR_HEAD int input_count, product_count;
    uint8_t dtypes[MAX_PARAMETERS];
    uint32_t products[PG_MAX_STEPS]; /* the parameters that each contracted product depends on */
    output_formula outputs[];
} formula_object;

static int count_outputs(const formula_object *self) { return (int)self->ob_base.ob_size; }

typedef struct {
    const formula_object *self;
    const pg_input *inputs;
    pg_array *const *outputs;
} call;

/* NULL for a scalar. */
static const pg_view *view_of(const call *c, int parameter) {
    int output = parameter - c->self->input_count;
    return output >= 0                                   ? &c->outputs[output]->view
           : c->inputs[parameter].kind == PG_INPUT_ARRAY ? c->inputs[parameter].view
                                                         : NULL;
}

static bool varies_along_each_axis(const pg_view *view, const pg_view *out) {
    for (int axis = 0; axis < out->rank; axis++)
        if (out->shape[axis] > 1 && !pg_broadcast_stride(view, out->rank, axis))
            return false;
    return true;
}

bool pg_formula_suits(PyObject *formula, const pg_input *inputs, pg_array *const *outputs) {
    const formula_object *self = (formula_object *)formula;
    const call c = {self, inputs, outputs};
    const pg_view *out = &outputs[0]->view;
    bool is_deferred = pg_settings.fusion && !out->storage->context->debug;
    uint32_t varying = 0;
    for (int i = 0; i < self->input_count + count_outputs(self); i++) {
        const pg_view *view = view_of(&c, i);
        is_deferred &= !view || !view->storage->escaped;
        varying |= (uint32_t)(view && varies_along_each_axis(view, out)) << i;
    }
    /* The compiler may take a product that elements share out of the loop, away from its sum. */
    for (int i = 0; i < self->product_count; i++)
        if (!(self->products[i] & varying))
            return false;
    return (is_deferred || count_outputs(self) == 1) && out->rank <= PG_MAX_FORMULA_RANK;
}

static bool is_read_by_later_output(const call *c, int output) {
    const pg_view *out = &c->outputs[output]->view;
    for (int later = output + 1; later < count_outputs(c->self); later++) {
        const output_formula *reader = &c->self->outputs[later];
        for (int i = 0; i < reader->formula.input_count; i++) {
            const pg_view *view = view_of(c, reader->parameters[i]);
            if (view && pg_may_share_memory(view->storage, out->storage))
                return true;
        }
    }
    return false;
}

static int record_output(const call *c, int output, const pg_view *out) {
    const output_formula *own = &c->self->outputs[output];
    pg_input inputs[PG_MAX_INPUTS];
    for (int i = 0; i < own->formula.input_count; i++) {
        int parameter = own->parameters[i];
        const pg_view *view = view_of(c, parameter);
        inputs[i] = view ? pg_array_input(view, c->self->dtypes[parameter]) : c->inputs[parameter];
    }
    return PG_ALLOCATING(out->storage->context, pg_record_formula(&own->formula, inputs, out));
}

int pg_formula_record(PyObject *formula, const pg_input *inputs, pg_array *const *outputs) {
    const call c = {(formula_object *)formula, inputs, outputs};
    int count = count_outputs(c.self), status = 0;
    if (!pg_view_size(&outputs[0]->view))
        return 0;
    /* A result waits here while later ones need the old contents of its array. */
    pg_array *waiting[MAX_OUTPUTS] = {0};
    for (int k = 0; k < count && status == 0; k++) {
        pg_array *target = outputs[k];
        if (is_read_by_later_output(&c, k))
            target = waiting[k] = pg_array_new_like(target, target->descr, 'K');
        status = target ? record_output(&c, k, &target->view) : -1;
    }
    for (int k = 0; k < count; k++) {
        if (waiting[k] && status == 0)
            status = PG_ALLOCATING(pg_context_of(outputs[k]),
                                   pg_record_copy(&waiting[k]->view, &outputs[k]->view));
        Py_XDECREF(waiting[k]);
    }
    return status;
}

/* Making one */

static int check(bool holds, const char *what) {
    if (!holds)
        PyErr_Format(PyExc_ValueError, "a formula cannot have %s", what);
    return holds ? 0 : -1;
}

/* Returns how many numbers the bytes hold, each of which is below `end`; or -1. */
static int parse_numbers(PyObject *bytes, int most, int end, uint8_t *numbers) {
    Py_ssize_t count = PyBytes_GET_SIZE(bytes);
    if (check(count <= most, "so many inputs") < 0)
        return -1;
    for (Py_ssize_t i = 0; i < count; i++)
        if (check((numbers[i] = (uint8_t)PyBytes_AS_STRING(bytes)[i]) < end, "such an input") < 0)
            return -1;
    return (int)count;
}

/* From (name, dtype, the numbers of its arguments). Returns its cost, or -1. */
static int parse_step(PyObject *tuple, int values, pg_step *step) {
    const char *name;
    PyObject *spelling, *arguments;
    if (!PyArg_Parse(tuple, "(sOS)", &name, &spelling, &arguments))
        return -1;
    int operation = 0, dtype = pg_parse_dtype(spelling, PG_BOOL);
    while (operation < PG_OP_COPY && strcmp(pg_operations[operation].name, name) != 0)
        operation++;
    const pg_operation_facts *facts = &pg_operations[operation];
    bool is_plain = !strcmp(facts->name, name) && !(facts->flags & PG_RANDOM) &&
                    PyBytes_GET_SIZE(arguments) == facts->arity;
    if (dtype < 0 ||
        check(is_plain && !(facts->flags & PG_REPORTS && pg_is_integer(dtype)), name) < 0 ||
        parse_numbers(arguments, PG_MAX_ARITY, values, step->arguments) < 0)
        return -1;
    step->operation = (uint8_t)operation;
    step->dtype = (uint8_t)dtype;
    return pg_operation_cost(operation, dtype);
}

/* From (dtype, number). */
static int parse_constant(PyObject *tuple, pg_input *constant) {
    PyObject *spelling, *number;
    int dtype =
        PyArg_Parse(tuple, "(OO)", &spelling, &number) ? pg_parse_dtype(spelling, PG_BOOL) : -1;
    if (dtype < 0)
        return -1;
    *constant = (pg_input){.kind = PG_INPUT_SCALAR, .dtype = dtype};
    return pg_convert_scalar(number, dtype, &constant->value);
}

/* From (the numbers of its parameters, constants, steps). Returns its cost, or -1. */
static int parse_output(PyObject *tuple, int parameter_count, output_formula *output) {
    PyObject *parameters, *constants, *steps;
    pg_formula *f = &output->formula;
    if (!PyArg_Parse(tuple, "(SO!O!)", &parameters, &PyTuple_Type, &constants, &PyTuple_Type,
                     &steps) ||
        check(PyTuple_GET_SIZE(constants) <= PG_MAX_CONSTANTS, "so many constants") < 0 ||
        check(PyTuple_GET_SIZE(steps) <= PG_MAX_STEPS, "so many steps") < 0)
        return -1;
    f->input_count = parse_numbers(parameters, PG_MAX_INPUTS, parameter_count, output->parameters);
    f->constant_count = (int)PyTuple_GET_SIZE(constants);
    f->step_count = (int)PyTuple_GET_SIZE(steps);
    int leaves = f->input_count + f->constant_count, total = 0;
    if (f->input_count < 0 || check(leaves > 0, "an output with no value") < 0)
        return -1;
    for (int i = 0; i < f->constant_count; i++)
        if (parse_constant(PyTuple_GET_ITEM(constants, i), &f->constants[i]) < 0)
            return -1;
    for (int i = 0; i < f->step_count; i++) {
        int cost = parse_step(PyTuple_GET_ITEM(steps, i), leaves + i, &f->steps[i]);
        if (cost < 0)
            return -1;
        total += cost;
    }
    return total;
}

static int fill(formula_object *self, PyObject *dtypes, PyObject *outputs, PyObject *products) {
    int count = (int)PyTuple_GET_SIZE(dtypes), total = 0;
    self->input_count = count - count_outputs(self);
    self->product_count = (int)PyTuple_GET_SIZE(products);
    for (int i = 0; i < count; i++) {
        int dtype = pg_parse_dtype(PyTuple_GET_ITEM(dtypes, i), PG_BOOL);
        if (dtype < 0)
            return -1;
        self->dtypes[i] = (uint8_t)dtype;
    }
    for (int k = 0; k < count_outputs(self); k++) {
        int cost = parse_output(PyTuple_GET_ITEM(outputs, k), count, &self->outputs[k]);
        if (cost < 0 || check((total += cost) <= MAX_COST, "so much work") < 0)
            return -1;
    }
    for (int i = 0; i < self->product_count; i++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(products, i), "I", &self->products[i]))
            return -1;
    return 0;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *dtypes, *outputs, *products;
    if (!PyArg_ParseTuple(args, "O!O!O!:Formula", &PyTuple_Type, &dtypes, &PyTuple_Type, &outputs,
                          &PyTuple_Type, &products))
        return NULL;
    Py_ssize_t count = PyTuple_GET_SIZE(outputs), parameters = PyTuple_GET_SIZE(dtypes);
    if (check(count > 0 && count <= MAX_OUTPUTS && count <= parameters, "so many outputs") < 0 ||
        check(parameters <= MAX_PARAMETERS, "so many parameters") < 0 ||
        check(PyTuple_GET_SIZE(products) <= PG_MAX_STEPS, "so many products") < 0)
        return NULL;
    PyObject *self = type->tp_alloc(type, count);
    if (self && fill((formula_object *)self, dtypes, outputs, products) < 0)
        Py_CLEAR(self);
    return self;
}

/* Calling one from Python */

static int parse_input(PyObject *object, pg_dtype dtype, const pg_view *out, pg_input *input) {
    *input = (pg_input){.kind = PG_INPUT_SCALAR, .dtype = dtype};
    if (!pg_is_array(object))
        return pg_convert_scalar(object, dtype, &input->value);
    *input = pg_array_input(&((pg_array *)object)->view, dtype);
    return pg_refuse_structs((pg_array *)object) < 0
               ? -1
               : pg_check_broadcasts_to(input->view, out->rank, out->shape);
}

static int parse_call(const formula_object *self, PyObject *args, pg_input *inputs,
                      pg_array **outputs) {
    if (check(PyTuple_GET_SIZE(args) == self->input_count + count_outputs(self),
              "that number of arguments") < 0)
        return -1;
    int k = 0;
    do {
        int i = self->input_count + k;
        outputs[k] = pg_expect_array(PyTuple_GET_ITEM(args, i), "an output");
        if (!outputs[k] || pg_array_claim(outputs[k]) < 0 ||
            check(outputs[k]->view.dtype == self->dtypes[i] &&
                      pg_same_shape(&outputs[k]->view, &outputs[0]->view),
                  "an output of another shape or dtype") < 0)
            return -1;
    } while (++k < count_outputs(self));
    for (int i = 0; i < self->input_count; i++)
        if (parse_input(PyTuple_GET_ITEM(args, i), self->dtypes[i], &outputs[0]->view, &inputs[i]))
            return -1;
    return 0;
}

static PyObject *call_from_python(PyObject *self, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    pg_input inputs[MAX_PARAMETERS];
    pg_array *outputs[MAX_OUTPUTS];
    if (parse_call((formula_object *)self, args, inputs, outputs) < 0)
        return NULL;
    bool suits = pg_formula_suits(self, inputs, outputs);
    return pg_formula_record(self, inputs, outputs) < 0 ? NULL : PyBool_FromLong(suits);
}

int pg_cupy_formulas_init(PyObject *module) {
    static PyType_Slot slots[] = {
        {Py_tp_doc, "Formula(dtypes, outputs, products, /)\n--\n\n"
                    "A kernel's body as operations of the tape. Call it with the inputs and then "
                    "the outputs, to record it and learn whether it suited them."},
        {Py_tp_new, create},
        {Py_tp_call, call_from_python},
        {0}};
    static PyType_Spec spec = {"pygpu._core.Formula", offsetof(formula_object, outputs),
                               sizeof(output_formula), Py_TPFLAGS_DEFAULT, slots};
    return pg_add_type(module, &spec) ? 0 : -1;
}
