/* The ufunc type, with one instance for each PG_UFUNC row of the operation table, and `where`.
 * Dtypes come from the NumPy ufunc of the same name, and are cached by operand types. */
#include "python/compute/compute.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    const char *name;
    PyObject *numpy;
    int input_count, output_count;
    pg_operation operations[2]; /* one for each output */
    pg_loop loops[PG_TYPE_COUNT][PG_TYPE_COUNT];
} ufunc_object;

typedef struct {
    PyObject *dtype, *casting, *signature;
} loop_options;

static const loop_options no_options;
static PyTypeObject *ufunc_type;
static ufunc_object *ufuncs[PG_OPERATION_COUNT], *divmod_ufunc;
static PyObject *by_numpy_ufunc;

/* NumPy also checks the casts to any outputs here, and raises its own errors. */
static int ask_numpy(const ufunc_object *self, const pg_operands *operands, pg_array *const *outs,
                     loop_options options, pg_loop *loop) {
    int inputs = self->input_count, total = inputs + self->output_count, status = -1;
    PyObject *types = PyTuple_New(total), *signature = PyTuple_New(total), *keywords = PyDict_New();
    PyObject *resolved = NULL;
    if (!types || !signature || !keywords)
        goto done;
    for (int i = 0; i < total; i++) {
        pg_array *out = i < inputs ? NULL : outs[i - inputs];
        PyObject *type = i < inputs ? pg_type_object(operands->types[i])
                         : out      ? (PyObject *)out->descr
                                    : Py_None;
        PyTuple_SET_ITEM(types, i, Py_NewRef(type));
        PyTuple_SET_ITEM(signature, i,
                         Py_NewRef(i < inputs || !options.dtype ? Py_None : options.dtype));
    }
    if (options.dtype && options.signature) {
        PyErr_Format(PyExc_TypeError, "%s() takes 'dtype' or 'signature', not both", self->name);
        goto done;
    }
    options.signature = options.dtype ? signature : options.signature;
    if ((options.signature && PyDict_SetItemString(keywords, "signature", options.signature) < 0) ||
        (options.casting && PyDict_SetItemString(keywords, "casting", options.casting) < 0) ||
        !(resolved = PG_CALL_PYTHON(ufuncs, resolve_dtypes, "OOO", self->numpy, types, keywords)))
        goto done;
    for (int i = 0; i < total; i++) {
        int dtype = pg_parse_dtype(PyTuple_GET_ITEM(resolved, i), PG_BOOL);
        if (dtype < 0)
            goto done;
        *(i < inputs ? &loop->inputs[i] : &loop->results[i - inputs]) = (uint8_t)dtype;
    }
    loop->known = true;
    status = 0;
done:
    Py_XDECREF(types);
    Py_XDECREF(signature);
    Py_XDECREF(keywords);
    Py_XDECREF(resolved);
    return status;
}

/* Gives a cached loop, or else `asked`, which NumPy has filled in. */
static const pg_loop *find_loop(ufunc_object *self, const pg_operands *operands,
                                pg_array *const *outs, const loop_options *options,
                                pg_loop *asked) {
    if (options->dtype || options->casting || options->signature)
        return ask_numpy(self, operands, outs, *options, asked) < 0 ? NULL : asked;
    pg_loop *cached = &self->loops[operands->types[0]][operands->types[operands->count - 1]];
    if (!cached->known && ask_numpy(self, operands, (pg_array *[2]){0}, *options, cached) < 0)
        return NULL;
    for (int i = 0; i < self->output_count; i++)
        if (outs[i] && outs[i]->view.dtype != cached->results[i] &&
            (outs[i]->view.dtype == PG_OPAQUE ||
             !PyArray_CanCastTypeTo(pg_descrs[cached->results[i]], outs[i]->descr,
                                    NPY_SAME_KIND_CASTING)))
            return ask_numpy(self, operands, outs, *options, asked) < 0 ? NULL : asked;
    return cached;
}

/* Both results are computed, and both outputs checked, before either is stored: an output may
 * also be an input, and a call that fails changes nothing. */
static PyObject *apply_pair(const ufunc_object *self, const pg_operands *operands,
                            const pg_loop *loop, pg_array *const *outs) {
    pg_array *results[2] = {0};
    PyObject *pair = NULL;
    for (int i = 0; i < 2; i++)
        if (!(results[i] =
                  pg_apply(self->operations[i], operands, loop->inputs, loop->results[i], NULL)))
            goto done;
    for (int i = 0; i < 2; i++)
        if (outs[i] && (pg_array_claim(outs[i]) < 0 ||
                        pg_check_broadcasts_to(&results[i]->view, outs[i]->view.rank,
                                               outs[i]->view.shape) < 0))
            goto done;
    for (int i = 0; i < 2; i++)
        if (outs[i] && pg_assign(outs[i], (PyObject *)results[i]) < 0)
            goto done;
    pair = PyTuple_Pack(2, outs[0] ? outs[0] : results[0], outs[1] ? outs[1] : results[1]);
done:
    Py_XDECREF(results[0]);
    Py_XDECREF(results[1]);
    return pair;
}

static PyObject *run(ufunc_object *self, PyObject *const *inputs, pg_array *const *outs,
                     const loop_options *options) {
    pg_operands operands;
    pg_loop asked;
    const pg_loop *loop;
    PyObject *result = NULL;
    if (pg_operands_parse(&operands, inputs, self->input_count, outs[0]) == 0 &&
        (loop = find_loop(self, &operands, outs, options, &asked)))
        result = self->output_count == 2
                     ? apply_pair(self, &operands, loop, outs)
                     : (PyObject *)pg_apply(self->operations[0], &operands, loop->inputs,
                                            loop->results[0], outs[0]);
    pg_operands_release(&operands);
    return result;
}

/* NumPy's z ** 0.5 and z ** -1 are sqrt and reciprocal, though its power(z, ...) is not. */
static pg_operation power_operator(PyObject *base, PyObject *exponent) {
    int overflow;
    if (!pg_is_array(base) || !pg_is_complex(((pg_array *)base)->view.dtype))
        return PG_OP_POWER;
    if (PyFloat_CheckExact(exponent) && PyFloat_AS_DOUBLE(exponent) == 0.5)
        return PG_OP_SQRT;
    bool inverts = PyLong_CheckExact(exponent) &&
                   PyLong_AsLongAndOverflow(exponent, &overflow) == -1 && !overflow;
    return inverts ? PG_OP_RECIPROCAL : PG_OP_POWER;
}

static bool any_is_sure_mask(PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (pg_is_sure_mask(objects[i]))
            return true;
    return false;
}

static PyObject *call_checked(ufunc_object *self, PG_FASTCALL) {
    return pg_call_with_self(PG_PYTHON(float_errors, call_ufunc), (PyObject *)self, PG_ARGUMENTS);
}

static PyObject *run_operator(ufunc_object *self, PyObject *const *inputs, pg_array *out) {
    int checks = pg_watches_float_errors();
    /* The checked way calls the ufunc, to which a mask is bools. To an operator it is numbers. */
    if (!checks || (checks > 0 && any_is_sure_mask(inputs, self->input_count)))
        return run(self, inputs, (pg_array *[2]){out}, &no_options);
    PyObject *arguments[] = {inputs[0], inputs[self->input_count - 1], NULL};
    arguments[self->input_count] = (PyObject *)out;
    return checks < 0 ? NULL : call_checked(self, arguments, self->input_count + !!out, NULL);
}

PyObject *pg_call_ufunc(pg_operation operation, PyObject *const *inputs, pg_array *out) {
    ufunc_object *self =
        ufuncs[operation == PG_OP_POWER ? power_operator(inputs[0], inputs[1]) : operation];
    pg_array *result = (pg_array *)run_operator(self, inputs, out);
    /* Operators make numbers of Python's numbers, whereas calling a ufunc makes NumPy's. */
    if (result && !out && result->is_scalar && result->view.dtype != PG_BOOL)
        result->gives_way =
            pg_stands_for_number(inputs[0]) && pg_stands_for_number(inputs[self->input_count - 1]);
    return (PyObject *)result;
}

/* Returns false for outputs that are not simply device arrays. */
static bool find_outputs(const ufunc_object *self, PyObject *keyword, PyObject *const *given,
                         Py_ssize_t count, pg_array **outs) {
    if (keyword) {
        count = PyTuple_Check(keyword) ? PyTuple_GET_SIZE(keyword) : 1;
        given = PyTuple_Check(keyword) ? PySequence_Fast_ITEMS(keyword) : &keyword;
        if (count != self->output_count)
            return false;
    }
    for (int i = 0; i < count; i++) {
        if (given[i] != Py_None && !pg_is_array(given[i]))
            return false;
        outs[i] = given[i] == Py_None ? NULL : (pg_array *)given[i];
    }
    return true;
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flagged, PyObject *kwnames) {
    ufunc_object *self = (ufunc_object *)object;
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged), extra = nargs - self->input_count;
    pg_array *outs[2] = {0};
    if (extra >= 0 && any_is_sure_mask(args, self->input_count))
        return pg_call_converted(object, pg_unmasked, self->input_count, PG_ARGUMENTS);
    int checks = pg_watches_float_errors();
    if (checks)
        return checks < 0 ? NULL : call_checked(self, args, nargs, kwnames);
    if (!extra && !kwnames)
        return run(self, args, outs, &no_options);
    if (extra < 0 || extra > self->output_count)
        return PyErr_Format(
            PyExc_TypeError, "%s() takes from %d to %d positional arguments but %zd were given",
            self->name, self->input_count, self->input_count + self->output_count, nargs);
    const pg_signature signature = {
        self->name, 0, 0, {"out", "dtype", "casting", "where", "order", "subok", "signature"}};
    PyObject *given[7];
    if (pg_parse(&signature, args + nargs, 0, kwnames, given) < 0)
        return NULL;
    if (extra && given[0])
        return PyErr_Format(PyExc_TypeError, "%s() got 'out' twice", self->name);
    /* The rarer keywords, where= and order=, and outputs on the host, are composed in Python. */
    if ((given[3] && given[3] != Py_True) || given[4] ||
        !find_outputs(self, given[0], args + self->input_count, extra, outs))
        return pg_call_with_self(PG_PYTHON(ufuncs, call), object, PG_ARGUMENTS);
    return run(self, args, outs, &(loop_options){given[1], given[2], given[6]});
}

PyObject *pg_call_divmod(PyObject *left, PyObject *right) {
    return PyObject_Vectorcall((PyObject *)divmod_ufunc, (PyObject *[]){left, right}, 2, NULL);
}

static PyObject *ufunc_repr(ufunc_object *self) {
    return PyUnicode_FromFormat("<pygpu.ufunc '%s'>", self->name);
}

static PyObject *numpy_attribute(PyObject *self, void *name) {
    return PyObject_GetAttrString(((ufunc_object *)self)->numpy, name);
}

static PyObject *where(PyObject *module, PyObject *const *args, Py_ssize_t nargs) {
    static pg_loop loops[PG_TYPE_COUNT][PG_TYPE_COUNT];
    if (nargs == 1)
        return PG_CALL_PYTHON(counting, nonzero, "(O)", args[0]);
    if (nargs != 3)
        return PyErr_Format(nargs == 2 ? PyExc_ValueError : PyExc_TypeError,
                            "where() takes a condition, then both or neither of x and y");
    if (any_is_sure_mask(args, 3)) {
        PyObject *unmasked = pg_convert_each(pg_unmasked, args, 3);
        PyObject *chosen = unmasked ? where(module, PySequence_Fast_ITEMS(unmasked), 3) : NULL;
        Py_XDECREF(unmasked);
        return chosen;
    }
    pg_operands operands;
    pg_array *result = NULL;
    if (pg_operands_parse(&operands, args, 3, NULL) < 0)
        goto done;
    pg_loop *loop = &loops[operands.types[1]][operands.types[2]];
    if (!loop->known) {
        PyObject *descr =
            PG_CALL_PYTHON(ufuncs, common_dtype, "OO", pg_type_object(operands.types[1]),
                           pg_type_object(operands.types[2]));
        int dtype = descr ? pg_parse_dtype(descr, PG_BOOL) : -1;
        Py_XDECREF(descr);
        if (dtype < 0)
            goto done;
        *loop = (pg_loop){true, {PG_BOOL, (uint8_t)dtype, (uint8_t)dtype}, {(uint8_t)dtype}};
    }
    if ((result = pg_apply(PG_OP_WHERE, &operands, loop->inputs, loop->results[0], NULL)))
        result->is_scalar = false;
done:
    pg_operands_release(&operands);
    return (PyObject *)result;
}

static PyObject *array_ufunc(PyObject *Py_UNUSED(self), PG_FASTCALL) {
    if (nargs < 2)
        return PyErr_Format(PyExc_TypeError, "__array_ufunc__ takes a ufunc and a method's name");
    PyObject *own = PyDict_GetItemWithError(by_numpy_ufunc, args[0]);
    if (!own) {
        own = PyErr_Occurred() ? NULL : PG_CALL_PYTHON(_ufuncs, adopt, "(O)", args[0]);
        if (!own)
            return NULL;
        Py_DECREF(own); /* by_numpy_ufunc now holds it */
    }
    bool plain = PyUnicode_Check(args[1]) && !PyUnicode_CompareWithASCIIString(args[1], "__call__");
    if (!plain) {
        PyObject *method = PyObject_GetAttr(own, args[1]);
        if (method)
            Py_SETREF(method, PyObject_Vectorcall(method, args + 2, (size_t)nargs - 2, kwnames));
        return method;
    }
    for (Py_ssize_t i = 2; i < nargs; i++)
        if (!pg_is_operand(args[i]))
            Py_RETURN_NOTIMPLEMENTED;
    return PyObject_Vectorcall(own, args + 2, (size_t)nargs - 2, kwnames);
}

/* `rules` is the NumPy ufunc, or an object that answers for dtypes as one does. */
static ufunc_object *new_ufunc(const char *name, PyObject *rules, pg_operation first,
                               pg_operation second) {
    ufunc_object *self = (ufunc_object *)ufunc_type->tp_alloc(ufunc_type, 0);
    if (!self)
        return NULL;
    self->call = call;
    self->name = name;
    self->numpy = Py_NewRef(rules);
    self->input_count = pg_operations[first].arity;
    self->output_count = first == second ? 1 : 2;
    self->operations[0] = first;
    self->operations[1] = second;
    return self;
}

static PyObject *special_ufunc(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    PyObject *rules, *first_name, *last_name;
    int first, last;
    if (!PyArg_ParseTuple(args, "sOUU", &name, &rules, &first_name, &last_name) ||
        (first = pg_parse_operation(first_name, PG_SPECIAL)) < 0 ||
        (last = pg_parse_operation(last_name, PG_SPECIAL)) < 0)
        return NULL;
    if (!ufuncs[first])
        ufuncs[first] = new_ufunc(name, rules, first, last);
    return Py_XNewRef((PyObject *)ufuncs[first]);
}

static ufunc_object *add_ufunc(PyObject *module, PyObject *numpy, const char *name,
                               pg_operation first, pg_operation second) {
    PyObject *original = PyObject_GetAttrString(numpy, name);
    ufunc_object *self = original ? new_ufunc(name, original, first, second) : NULL;
    if (self && (PyDict_SetItem(by_numpy_ufunc, original, (PyObject *)self) < 0 ||
                 PyModule_AddObjectRef(module, name, (PyObject *)self) < 0))
        Py_CLEAR(self);
    Py_XDECREF(original);
    return self;
}

static int add_ufuncs(PyObject *module, PyObject *numpy) {
    for (pg_operation operation = 0; operation < PG_OPERATION_COUNT; operation++) {
        const pg_operation_facts *facts = &pg_operations[operation];
        if (facts->flags & PG_UFUNC &&
            !(ufuncs[operation] = add_ufunc(module, numpy, facts->name, operation, operation)))
            return -1;
    }
    divmod_ufunc = add_ufunc(module, numpy, "divmod", PG_OP_FLOOR_DIVIDE, PG_OP_REMAINDER);
    return divmod_ufunc && add_ufunc(module, numpy, "modf", PG_OP_FRACTION, PG_OP_TRUNC) &&
                   add_ufunc(module, numpy, "frexp", PG_OP_MANTISSA, PG_OP_EXPONENT)
               ? 0
               : -1;
}

int pg_ufunc_init(PyObject *module) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(ufunc_object, call), READONLY, NULL},
        {"__name__", T_STRING, offsetof(ufunc_object, name), READONLY, NULL},
        {"nin", T_INT, offsetof(ufunc_object, input_count), READONLY, "The number of inputs."},
        {"nout", T_INT, offsetof(ufunc_object, output_count), READONLY, "The number of outputs."},
        {"_numpy", T_OBJECT, offsetof(ufunc_object, numpy), READONLY, NULL},
        {0},
    };
    static PyGetSetDef properties[] = {
        {"nargs", numpy_attribute, NULL, "The number of inputs and outputs.", "nargs"},
        {"identity", numpy_attribute, NULL, "The result of an empty reduction.", "identity"},
        {"types", numpy_attribute, NULL, "NumPy's loops, as type codes.", "types"},
        {"signature", numpy_attribute, NULL, "None, as it is elementwise.", "signature"},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "An elementwise function with the meaning of NumPy's ufunc of the same name."},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_repr, ufunc_repr},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {0}};
    static PyType_Spec spec = {
        "pygpu.ufunc", sizeof(ufunc_object), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    static PyMethodDef methods[] = {PG_METHOD("__array_ufunc__", array_ufunc, ""), {0}};
    static PyMethodDef functions[] = {
        {"where", (PyCFunction)(void (*)(void))where, METH_FASTCALL,
         "where(condition, x=None, y=None, /)\n--\n\nx where the condition holds, else y."},
        {"special_ufunc", special_ufunc, METH_VARARGS,
         "special_ufunc(name, rules, first, last, /)\n--\n\nThe ufunc of a special function, "
         "given the operations of its first and last results. The rules must hold on to the name."},
        {0},
    };
    PyObject *numpy = PyImport_ImportModule("numpy");
    bool done = numpy && (ufunc_type = pg_add_type(module, &spec)) &&
                (by_numpy_ufunc = PyDict_New()) && add_ufuncs(module, numpy) == 0 &&
                PyModule_AddObjectRef(module, "by_numpy_ufunc", by_numpy_ufunc) == 0 &&
                pg_array_add_methods(methods) == 0;
    Py_XDECREF(numpy);
    return done ? PyModule_AddFunctions(module, functions) : -1;
}
