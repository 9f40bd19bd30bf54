/* concatenate, stack and roll. Pieces go on the tape, where those of one shape share a kernel. */
#include "python/compute/compute.h"

/* A tuple of device arrays. Host data goes to the device of the first array that has one. */
static PyObject *convert_pieces(PyObject *sequence, const char *function) {
    if (!PySequence_Check(sequence))
        return PyErr_Format(PyExc_TypeError, "%s() takes a sequence of arrays, not %s", function,
                            Py_TYPE(sequence)->tp_name);
    PyObject *given = PySequence_Tuple(sequence);
    Py_ssize_t count = given ? PyTuple_GET_SIZE(given) : 0;
    if (given && !count)
        PyErr_Format(PyExc_ValueError, "need at least one array to %s", function);
    PyObject *pieces = count ? PyTuple_New(count) : NULL;
    pg_context *context = NULL;
    for (Py_ssize_t i = 0; !context && i < count; i++)
        if (pg_is_array(PyTuple_GET_ITEM(given, i)))
            context = pg_context_of((pg_array *)PyTuple_GET_ITEM(given, i));
    for (Py_ssize_t i = 0; pieces && i < count; i++) {
        pg_array *piece = pg_as_array_to_read(PyTuple_GET_ITEM(given, i), context);
        PyTuple_SET_ITEM(pieces, i, (PyObject *)piece);
        if (!piece)
            Py_CLEAR(pieces);
    }
    Py_XDECREF(given);
    return pieces;
}

static pg_array *piece_at(PyObject *pieces, Py_ssize_t i) {
    return (pg_array *)PyTuple_GET_ITEM(pieces, i);
}

static int replace_piece(PyObject *pieces, Py_ssize_t i, pg_array *replacement) {
    return replacement ? PyTuple_SetItem(pieces, i, (PyObject *)replacement) : -1;
}

static pg_array *flat(pg_array *array) {
    return pg_array_reshape(array, 1, (int64_t[]){pg_view_size(&array->view)});
}

static pg_array *with_new_axis(pg_array *array, int axis) {
    if (array->view.rank == PG_MAX_RANK)
        return (pg_array *)PyErr_Format(PyExc_ValueError, "an array has at most %d axes",
                                        PG_MAX_RANK);
    pg_array *result = pg_array_alias(array);
    if (result)
        pg_view_insert_axis(&result->view, axis, 1);
    return result;
}

static int joined_shape(PyObject *pieces, int axis, int64_t *shape) {
    const pg_view *first = &piece_at(pieces, 0)->view;
    memcpy(shape, first->shape, (size_t)first->rank * sizeof *shape);
    for (Py_ssize_t i = 1; i < PyTuple_GET_SIZE(pieces); i++) {
        const pg_view *view = &piece_at(pieces, i)->view;
        bool fits = view->rank == first->rank;
        for (int other = 0; fits && other < first->rank; other++)
            fits = other == axis || view->shape[other] == first->shape[other];
        if (fits && !__builtin_add_overflow(shape[axis], view->shape[axis], &shape[axis]))
            continue;
        PyErr_Format(PyExc_ValueError,
                     "cannot join along axis %d: the array at index 0 has shape %s, and the one at "
                     "index %zd has shape %s",
                     axis, pg_format_shape(first->rank, first->shape).text, i,
                     pg_format_shape(view->rank, view->shape).text);
        return -1;
    }
    return 0;
}

static PyArray_Descr *common_descr(PyObject *pieces) {
    PyArray_Descr *first = piece_at(pieces, 0)->descr;
    Py_ssize_t count = PyTuple_GET_SIZE(pieces), same = 1;
    while (same < count && piece_at(pieces, same)->descr == first)
        same++;
    if (same == count)
        return (PyArray_Descr *)Py_NewRef(first);
    /* Promotion is not associative, so NumPy has to see all dtypes at once. */
    PyArray_Descr **descrs = PyMem_New(PyArray_Descr *, (size_t)count);
    if (!descrs)
        return (PyArray_Descr *)PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++)
        descrs[i] = piece_at(pieces, i)->descr;
    PyArray_Descr *common = PyArray_ResultType(0, NULL, count, descrs);
    PyMem_Free(descrs);
    return common;
}

static PyArray_Descr *joined_descr(PyObject *pieces, PyObject *out, PyObject *dtype) {
    if (!out)
        return dtype ? pg_parse_descr(dtype, NULL) : common_descr(pieces);
    if (dtype)
        PyErr_SetString(PyExc_TypeError, "give either 'out' or 'dtype', not both");
    else if (pg_is_array(out))
        return (PyArray_Descr *)Py_NewRef(((pg_array *)out)->descr);
    else if (PyArray_Check(out))
        return pg_parse_descr((PyObject *)PyArray_DESCR((PyArrayObject *)out), NULL);
    else
        PyErr_Format(PyExc_TypeError, "out must be an array, not %s", Py_TYPE(out)->tp_name);
    return NULL;
}

static int check_casts(PyObject *pieces, PyArray_Descr *descr, PyObject *rule) {
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    if (rule && !PyArray_CastingConverter(rule, &casting))
        return -1;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pieces); i++) {
        PyArray_Descr *from = piece_at(pieces, i)->descr;
        if (from != descr && !PyArray_CanCastTypeTo(from, descr, casting)) {
            PyErr_Format(PyExc_TypeError, "cannot cast from %R to %R according to the rule '%V'",
                         from, descr, rule && PyUnicode_Check(rule) ? rule : NULL, "same_kind");
            return -1;
        }
    }
    return 0;
}

static int copy_pieces(pg_array *result, PyObject *pieces, int axis) {
    pg_array *window = pg_array_alias(result);
    int status = window ? 0 : -1;
    for (Py_ssize_t i = 0; status == 0 && i < PyTuple_GET_SIZE(pieces); i++) {
        pg_view *view = &window->view;
        view->shape[axis] = piece_at(pieces, i)->view.shape[axis];
        status = pg_assign(window, PyTuple_GET_ITEM(pieces, i));
        view->offset += view->shape[axis] * view->strides[axis];
    }
    Py_XDECREF(window);
    return status;
}

/* `options` are out, dtype and casting. */
static PyObject *join(PyObject *pieces, int axis, PyObject *const *options) {
    enum { VOTERS = 8 }; /* the pieces that decide the order of the axes in memory */
    PyObject *out = options[0];
    const pg_view *views[VOTERS];
    int count = 0, rank = piece_at(pieces, 0)->view.rank, axes[PG_MAX_RANK];
    int64_t shape[PG_MAX_RANK];
    if (joined_shape(pieces, axis, shape) < 0)
        return NULL;
    for (; count < VOTERS && count < PyTuple_GET_SIZE(pieces); count++)
        views[count] = &piece_at(pieces, count)->view;
    pg_common_order(views, count, rank, axes);
    PyArray_Descr *descr = joined_descr(pieces, out, options[1]);
    pg_array *result =
        descr && check_casts(pieces, descr, options[2]) == 0
            ? pg_array_new(pg_context_of(piece_at(pieces, 0)), descr, rank, shape, axes)
            : NULL;
    Py_XDECREF(descr);
    if (result && copy_pieces(result, pieces, axis) < 0)
        Py_CLEAR(result);
    /* Not straight into `out`, which may overlap a later piece. */
    if (result && out)
        Py_SETREF(result, (pg_array *)PG_CALL_PYTHON(arguments, deliver, "OO", result, out));
    return (PyObject *)result;
}

static bool holds_python_number(PyObject *sequence) {
    bool found = false;
    if (PyList_Check(sequence) || PyTuple_Check(sequence))
        for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(sequence); i++) {
            PyObject *item = PySequence_Fast_GET_ITEM(sequence, i);
            found |=
                PyLong_CheckExact(item) || PyFloat_CheckExact(item) || PyComplex_CheckExact(item);
        }
    return found;
}

static PyObject *concatenate(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "concatenate", 1, 3, {"arrays", "axis", "out", "dtype", "casting"}};
    PyObject *given[5], *pieces, *result = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    bool flattens = pg_argument(1, "axis", PG_ARGUMENTS) == Py_None;
    if (flattens && holds_python_number(given[0])) {
        PyObject *join_numbers = PG_PYTHON(joining, concatenate_with_numbers);
        return join_numbers ? PyObject_Vectorcall(join_numbers, args, (size_t)nargs, kwnames)
                            : NULL;
    }
    if (!(pieces = convert_pieces(given[0], "concatenate")))
        return NULL;
    if (flattens)
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(pieces); i++)
            if (replace_piece(pieces, i, flat(piece_at(pieces, i))) < 0)
                goto done;
    int axis = 0, rank = piece_at(pieces, 0)->view.rank;
    if (!rank)
        PyErr_SetString(PyExc_ValueError, "zero-dimensional arrays cannot be concatenated");
    else if (!given[1] || pg_parse_axis(given[1], rank, &axis) == 0)
        result = join(pieces, axis, given + 2);
done:
    Py_DECREF(pieces);
    return result;
}

/* The axis may be NULL, and `options` are as for join. */
static PyObject *join_on_new_axis(PyObject *sequence, PyObject *given_axis,
                                  PyObject *const *options) {
    PyObject *pieces = convert_pieces(sequence, "stack"), *result = NULL;
    if (!pieces)
        return NULL;
    int axis = 0;
    const pg_view *first = &piece_at(pieces, 0)->view;
    if (given_axis && pg_parse_axis(given_axis, first->rank + 1, &axis) < 0)
        goto done;
    for (Py_ssize_t i = PyTuple_GET_SIZE(pieces); i--;) { /* the first is replaced last */
        const pg_view *view = &piece_at(pieces, i)->view;
        if (!pg_same_shape(view, first)) {
            PyErr_Format(PyExc_ValueError,
                         "all input arrays must have the same shape, not %s and %s",
                         pg_format_shape(first->rank, first->shape).text,
                         pg_format_shape(view->rank, view->shape).text);
            goto done;
        }
        if (replace_piece(pieces, i, with_new_axis(piece_at(pieces, i), axis)) < 0)
            goto done;
    }
    result = join(pieces, axis, options);
done:
    Py_DECREF(pieces);
    return result;
}

static PyObject *stack(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "stack", 1, 3, {"arrays", "axis", "out", "dtype", "casting"}};
    PyObject *given[5];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    return join_on_new_axis(given[0], pg_argument(1, "axis", PG_ARGUMENTS), given + 2);
}

pg_array *pg_array_stack(PyObject *sequence, PyArray_Descr *descr) {
    static PyObject *unsafe;
    if (!unsafe && !(unsafe = PyUnicode_InternFromString("unsafe")))
        return NULL;
    return (pg_array *)join_on_new_axis(sequence, NULL,
                                        (PyObject *[]){NULL, (PyObject *)descr, unsafe});
}

/* As in NumPy, a shift may be a float, which is truncated. */
static int parse_shift_list(PyObject *shift, int *count, int64_t *shifts) {
    if (pg_parse_shape(shift, count, shifts) == 0)
        return 0;
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return -1;
    PyErr_Clear();
    /* By way of Python's floats, since a direct cast would take NaN or 1e30 for some number. */
    PyObject *floats = PyArray_FROMANY(shift, NPY_OBJECT, 0, 1, 0);
    PyObject *whole = floats ? PyArray_FROMANY(floats, NPY_INT64, 0, 1, NPY_ARRAY_FORCECAST) : NULL;
    Py_XDECREF(floats);
    int status = whole ? pg_parse_shape(whole, count, shifts) : -1;
    Py_XDECREF(whole);
    return status;
}

/* Adds up the shifts for each axis. Either list may have one entry, which goes with all. */
static int parse_shifts(PyObject *shift, PyObject *axis, const pg_view *view, int64_t *totals) {
    int shift_count, axis_count = 1;
    int64_t shifts[PG_MAX_RANK], axes[PG_MAX_RANK] = {0};
    if (parse_shift_list(shift, &shift_count, shifts) < 0 ||
        (axis && pg_parse_shape(axis, &axis_count, axes) < 0))
        return -1;
    if (shift_count != axis_count && shift_count != 1 && axis_count != 1) {
        PyErr_Format(PyExc_ValueError, "shift %R and axis %R differ in length", shift, axis);
        return -1;
    }
    for (int i = 0; i < (shift_count == 1 ? axis_count : shift_count); i++) {
        int rolled;
        if (pg_check_axis(axes[axis_count == 1 ? 0 : i], view->rank, &rolled) < 0)
            return -1;
        if (view->shape[rolled])
            totals[rolled] += shifts[shift_count == 1 ? 0 : i] % view->shape[rolled];
    }
    return 0;
}

static pg_array *roll(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"roll", 2, 3, {"a", "shift", "axis"}};
    PyObject *given[3];
    pg_array *array, *result = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(array = pg_as_array_to_read(given[0], NULL)))
        return NULL;
    bool flattens = !given[2] && array->view.rank != 1;
    pg_array *source = flattens ? flat(array) : (pg_array *)Py_NewRef(array);
    int64_t shifts[PG_MAX_RANK] = {0};
    if (source && parse_shifts(given[1], given[2], &source->view, shifts) == 0)
        result = pg_array_new_rearranged(source, source, 'K');
    if (result && PG_ALLOCATING(pg_context_of(result),
                                pg_record_roll(&source->view, shifts, &result->view)) < 0)
        Py_CLEAR(result);
    if (result && flattens)
        Py_SETREF(result, pg_array_reshape(result, array->view.rank, array->view.shape));
    Py_XDECREF(source);
    Py_DECREF(array);
    return result;
}

#define JOINS "(arrays, axis=0, out=None, *, dtype=None, casting='same_kind')\n--\n\n"

int pg_joining_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("concatenate", concatenate,
                  "concatenate" JOINS "The arrays joined along an axis that they have."),
        PG_METHOD("stack", stack, "stack" JOINS "Arrays of one shape joined along a new axis."),
        PG_METHOD("roll", roll,
                  "roll(a, shift, axis=None)\n--\n\nThe elements moved along axes, with those "
                  "that leave one end entering at the other."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
