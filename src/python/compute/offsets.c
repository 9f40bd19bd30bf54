/* The primitives from which Python composes arange, take_along_axis and their relatives. All of
 * them go on the tape, so the offsets are usually computed in registers and never stored. */
#include "python/compute/compute.h"

#include "engine/primitives/scatter.h"

static pg_array *iota(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"iota", 2, 4, {"shape", "steps", "start", "device"}};
    PyObject *given[4];
    pg_view view;
    int count;
    pg_context *context;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        pg_parse_shape(given[0], &view.rank, view.shape) < 0 ||
        pg_parse_shape(given[1], &count, view.strides) < 0 ||
        !(context = pg_parse_device(given[3])))
        return NULL;
    if (count != view.rank)
        return (pg_array *)PyErr_Format(PyExc_ValueError, "iota takes one step for each axis");
    pg_view_make_index(&view, given[2] ? PyArray_PyIntAsIntp(given[2]) : 0);
    pg_array *result =
        PyErr_Occurred() ? NULL
                         : pg_array_new(context, pg_descrs[PG_INT64], view.rank, view.shape, NULL);
    pg_input input = pg_index_input(&view);
    if (result &&
        PG_ALLOCATING(context, pg_record(PG_OP_COPY, &input, PG_INT64, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

static pg_array *index_step(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "index_step", 4, 4, {"offsets", "index", "extent", "stride"}};
    PyObject *given[4];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    pg_operands operands;
    pg_array *result = NULL;
    if (pg_operands_parse(&operands, given, 4, NULL) == 0) {
        uint8_t index = operands.types[1] == PG_UINT64 ? PG_UINT64 : PG_INT64;
        result = pg_apply(PG_OP_INDEX_STEP, &operands,
                          (uint8_t[]){PG_INT64, index, PG_INT64, PG_INT64}, PG_INT64, NULL);
    }
    pg_operands_release(&operands);
    return result;
}

static pg_array *make_complex(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"make_complex", 3, 3, {"real", "imag", "dtype"}};
    PyObject *given[3];
    int dtype;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || (dtype = pg_parse_dtype(given[2], 0)) < 0)
        return NULL;
    pg_operands operands;
    uint8_t part = (uint8_t)pg_real_dtype((pg_dtype)dtype);
    pg_array *result = pg_operands_parse(&operands, given, 2, NULL) < 0
                           ? NULL
                           : pg_apply(PG_OP_MAKE_COMPLEX, &operands, (uint8_t[]){part, part},
                                      (pg_dtype)dtype, NULL);
    pg_operands_release(&operands);
    return result;
}

pg_array *pg_array_gather(const pg_array *source, const pg_array *offsets) {
    if (source->view.dtype == PG_OPAQUE)
        return (pg_array *)PG_CALL_PYTHON(structs, gather, "OO", source, offsets);
    pg_array *result = pg_array_new_rearranged(source, offsets, 'K');
    pg_input input = pg_array_input(&offsets->view, PG_INT64);
    if (result && PG_ALLOCATING(pg_context_of(result),
                                pg_record_gather(&source->view, &input, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

int pg_array_scatter(const pg_array *target, const pg_array *offsets, PyObject *values) {
    if (target->view.dtype == PG_OPAQUE)
        return pg_status_of(PG_CALL_PYTHON(structs, scatter, "OOO", target, offsets, values));
    pg_input places = pg_array_input(&offsets->view, PG_INT64);
    pg_input input = {.kind = PG_INPUT_SCALAR, .dtype = target->view.dtype};
    if (pg_is_array(values)) {
        pg_array *array = pg_expect_numbers(values, "values");
        if (!array ||
            pg_check_broadcasts_to(&array->view, offsets->view.rank, offsets->view.shape) < 0)
            return -1;
        input = pg_array_input(&array->view, input.dtype);
    } else if (pg_convert_scalar(values, input.dtype, &input.value) < 0) {
        return -1;
    }
    return PG_ALLOCATING(pg_context_of(target), pg_record_scatter(&target->view, &places, &input));
}

static pg_array *gather(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"gather", 2, 2, {"source", "offsets"}};
    PyObject *given[2];
    pg_array *source, *offsets;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(source = pg_expect_array(given[0], "source")) ||
        !(offsets = pg_expect_numbers(given[1], "offsets")))
        return NULL;
    return pg_array_gather(source, offsets);
}

static PyObject *scatter(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"scatter", 3, 3, {"target", "offsets", "values"}};
    PyObject *given[3];
    pg_array *target, *offsets;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(target = pg_expect_array(given[0], "target")) ||
        !(offsets = pg_expect_numbers(given[1], "offsets")) || pg_array_claim(target) < 0 ||
        pg_array_scatter(target, offsets, given[2]) < 0)
        return NULL;
    Py_RETURN_NONE;
}

int pg_parse_masked_store(const char *function, PG_FASTCALL, pg_array **target, pg_array **mask,
                          pg_array **values) {
    const pg_signature signature = {function, 3, 3, {"target", "mask", "values"}};
    PyObject *given[3];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(*target = pg_expect_numbers(given[0], "target")) ||
        !(*mask = pg_expect_numbers(given[1], "mask")) ||
        !(*values = pg_expect_numbers(given[2], "values")))
        return -1;
    return pg_array_claim(*target);
}

static PyObject *assign_where(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    pg_array *target, *mask, *values;
    if (pg_parse_masked_store("assign_where", PG_ARGUMENTS, &target, &mask, &values) < 0)
        return NULL;
    const pg_view *view = &target->view;
    if (pg_check_broadcasts_to(&mask->view, view->rank, view->shape) < 0 ||
        pg_check_broadcasts_to(&values->view, view->rank, view->shape) < 0)
        return NULL;
    int status =
        PG_ALLOCATING(pg_context_of(target), pg_assign_where(view, &mask->view, &values->view));
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

int pg_offsets_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("iota", iota,
                  "iota(shape, steps, start=0, device=None)\n--\n\n"
                  "int64: start plus each axis's position times its step."),
        PG_METHOD("index_step", index_step,
                  "index_step(offsets, index, extent, stride)\n--\n\n"
                  "offsets + index * stride, counting negative indices from the end. One out of "
                  "bounds gives NOWHERE, and IndexError at the next wait."),
        PG_METHOD("gather", gather,
                  "gather(source, offsets)\n--\n\nThe elements at byte offsets from source's "
                  "first; 0 at NOWHERE. Offsets are not checked, and must name its elements."),
        PG_METHOD("scatter", scatter,
                  "scatter(target, offsets, values)\n--\n\nThe inverse of gather. Of several "
                  "values for one element, any may win."),
        PG_METHOD("assign_where", assign_where,
                  "assign_where(target, mask, values)\n--\n\nStores the values where the mask is "
                  "true. Both broadcast to the target."),
        PG_METHOD("make_complex", make_complex,
                  "make_complex(real, imag, dtype)\n--\n\nComplex numbers from their parts."),
        {0},
    };
    PyObject *nowhere = PyLong_FromLongLong(PG_NOWHERE);
    int status = PyModule_AddObjectRef(module, "NOWHERE", nowhere);
    Py_XDECREF(nowhere);
    return status < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
