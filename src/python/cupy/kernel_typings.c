/* What a kernel remembers of Python's answers: its typings, and the variants of each. */
#include "python/cupy/kernels.h"

typedef struct pg_loaded_variant {
    struct pg_loaded_variant *next;
    PyObject *capsule;
    pg_loaded_snippet *loaded;
    pg_loop_variant variant;
} pg_loaded_variant;

/* For each argument that was given: its dtype or Python's type, and whether it is an array. */
static PyObject *describe_types(const uint8_t *types, int count) {
    PyObject *list = PyList_New(0);
    for (int k = 0; list && k < count && types[k] != PG_ABSENT_TYPE; k++) {
        PyObject *pair = Py_BuildValue("ON", pg_type_object(types[k] % PG_SCALAR_TYPE),
                                       PyBool_FromLong(types[k] < PG_SCALAR_TYPE));
        if (!pair || PyList_Append(list, pair) < 0)
            Py_CLEAR(list);
        Py_XDECREF(pair);
    }
    return list;
}

static int read_parameter(PyObject *facts, pg_loop_parameter *parameter) {
    const char *name; /* which the source keeps alive */
    PyArray_Descr *descr;
    int dtype, is_raw, is_output, may_write, shows_address, only_at_i;
    if (!PyArg_ParseTuple(facts, "sO!ppppp", &name, &PyArrayDescr_Type, &descr, &is_raw, &is_output,
                          &may_write, &shows_address, &only_at_i) ||
        (dtype = pg_dtype_of(descr)) < 0)
        return -1;
    *parameter = (pg_loop_parameter){name,      (pg_dtype)dtype, is_raw,   is_output,
                                     may_write, shows_address,   only_at_i};
    return 0;
}

static int read_typing(PyObject *answer, pg_typing *typing) {
    pg_loop_snippet *snippet = &typing->snippet;
    PyObject *parameters;
    int stores_last, is_plain, keeps_order, keeps_axes, knows_threads;
    if (!PyArg_ParseTuple(answer, "OO(Oipppppi)", &typing->source, &typing->formula, &parameters,
                          &snippet->lanes, &stores_last, &is_plain, &keeps_order, &keeps_axes,
                          &knows_threads, &snippet->counters_in_use))
        return -1;
    snippet->stores_last = stores_last;
    snippet->is_plain = is_plain;
    snippet->keeps_order = keeps_order;
    snippet->keeps_axes = keeps_axes;
    snippet->knows_threads = knows_threads;
    for (int k = 0; k < snippet->count; k++) {
        PyObject *facts = PyTuple_GetItem(parameters, k);
        if (!facts || read_parameter(facts, &snippet->parameters[k]) < 0)
            return -1;
    }
    Py_INCREF(typing->source);
    Py_INCREF(typing->formula);
    return 0;
}

pg_typing *pg_find_typing(pg_cupy_kernel *self, const uint8_t *types) {
    for (pg_typing *known = self->typings; known; known = known->next)
        if (!memcmp(known->types, types, (size_t)self->count))
            return known;
    pg_typing *typing = PyMem_Calloc(1, sizeof *typing);
    if (!typing)
        return PyErr_NoMemory(), NULL;
    memcpy(typing->types, types, (size_t)self->count);
    typing->snippet.name = self->name;
    typing->snippet.count = self->count;
    typing->snippet.reduces = self->reduces;
    PyObject *answer =
        PyObject_CallMethod((PyObject *)self, "_typing", "(N)", describe_types(types, self->count));
    if (answer && read_typing(answer, typing) == 0) {
        typing->next = self->typings;
        self->typings = typing;
    } else {
        PyMem_Free(typing);
        typing = NULL;
    }
    Py_XDECREF(answer);
    return typing;
}

pg_loaded_snippet *pg_find_loop_variant(pg_typing *typing, const pg_loop_call *call) {
    size_t size = pg_loop_variant_bytes(&typing->snippet);
    for (const pg_loaded_variant *known = typing->variants; known; known = known->next)
        if (known->loaded->context == call->context &&
            !memcmp(&known->variant, &call->variant, size))
            return known->loaded;
    PyObject *capsule =
        PyObject_CallMethod(typing->source, "load", "Oy#", pg_device_object(call->context),
                            (const char *)&call->variant, (Py_ssize_t)size);
    pg_loaded_snippet *loaded = capsule ? pg_snippet_in(capsule) : NULL;
    pg_loaded_variant *added = loaded ? PyMem_Malloc(sizeof *added) : NULL;
    if (!added) {
        Py_XDECREF(capsule);
        return loaded ? (PyErr_NoMemory(), NULL) : NULL;
    }
    *added = (pg_loaded_variant){.next = typing->variants, .capsule = capsule, .loaded = loaded};
    memcpy(&added->variant, &call->variant, size);
    typing->variants = added;
    return loaded;
}

void pg_free_typings(pg_cupy_kernel *self) {
    for (pg_typing *typing; (typing = self->typings);) {
        self->typings = typing->next;
        for (pg_loaded_variant *variant; (variant = typing->variants);) {
            typing->variants = variant->next;
            Py_DECREF(variant->capsule);
            PyMem_Free(variant);
        }
        Py_DECREF(typing->source);
        Py_DECREF(typing->formula);
        PyMem_Free(typing);
    }
}
