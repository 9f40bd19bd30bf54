/* matmul, dot and the @ operator, and contract, which is under tensordot and einsum.
 * pygpu._numpy.math.products composes their rarer arguments. */
#include "python/compute/compute.h"

#include "engine/primitives/matmul.h"

/* Widens the shape of a stack to broadcast with the view's, whose last `own` axes are its
 * matrices'. */
static bool widen_batch(int *rank, int64_t *shape, const pg_view *view, int own) {
    if (view->rank == own)
        return true;
    pg_view batch;
    pg_view_copy(&batch, view);
    batch.rank -= own;
    return batch.rank >= 0 && pg_broadcast_shape(rank, shape, &batch);
}

static pg_array *refuse_shapes(const char *name, const pg_view *a, const pg_view *b,
                               const char *reason) {
    PyErr_Format(PyExc_ValueError, "%s: shapes %s and %s %s", name,
                 pg_format_shape(a->rank, a->shape).text, pg_format_shape(b->rank, b->shape).text,
                 reason);
    return NULL;
}

static int check_out(pg_array *out, int rank, const int64_t *shape, PyArray_Descr *descr) {
    if (out->view.rank != rank || !pg_same_extents(out->view.shape, shape, rank))
        PyErr_Format(PyExc_ValueError, "out has shape %s, but the product has shape %s",
                     pg_format_shape(out->view.rank, out->view.shape).text,
                     pg_format_shape(rank, shape).text);
    else if (out->view.dtype == PG_OPAQUE ||
             !PyArray_CanCastTypeTo(descr, out->descr, NPY_SAME_KIND_CASTING))
        PyErr_Format(PyExc_TypeError,
                     "cannot cast the product from %R to %R with casting rule 'same_kind'", descr,
                     out->descr);
    else
        return pg_array_claim(out);
    return -1;
}

static int common_dtype(const pg_array *a, const pg_array *b) {
    if (a->view.dtype == b->view.dtype && a->view.dtype != PG_OPAQUE)
        return (int)a->view.dtype;
    PyArray_Descr *descr = PyArray_PromoteTypes(a->descr, b->descr);
    int dtype = descr ? pg_parse_dtype((PyObject *)descr, PG_BOOL) : -1;
    Py_XDECREF(descr);
    return dtype;
}

static int check_one_device(const pg_array *a, const pg_array *b) {
    if (pg_context_of(a) == pg_context_of(b))
        return 0;
    PyErr_SetString(PyExc_ValueError,
                    "the arrays are on different devices; move one with to_gpu(array.get())");
    return -1;
}

static pg_array *multiply(const char *name, pg_array *left, pg_array *right, pg_array *out) {
    const pg_view *a = &left->view, *b = &right->view;
    pg_context *context = pg_context_of(left);
    int dtype = common_dtype(left, right);
    if (dtype < 0 || check_one_device(left, right) < 0 || (out && check_one_device(left, out) < 0))
        return NULL;
    if (!a->rank || !b->rank)
        return refuse_shapes(name, a, b, "include a scalar; multiply by that with *");
    bool has_rows = a->rank > 1, has_columns = b->rank > 1;
    if (a->shape[a->rank - 1] != b->shape[b->rank - 1 - has_columns])
        return refuse_shapes(name, a, b, "are not aligned: the lengths to sum over differ");
    int batch_rank = 0;
    int64_t shape[PG_MAX_RANK];
    if (!widen_batch(&batch_rank, shape, a, 1 + has_rows) ||
        !widen_batch(&batch_rank, shape, b, 1 + has_columns))
        return refuse_shapes(name, a, b, "are stacks that could not be broadcast together");
    /* `out` may be a larger stack than the operands. If it does not broadcast, check_out says so.
     */
    if (out && out->view.rank <= PG_MAX_RANK - 2)
        widen_batch(&batch_rank, shape, &out->view, has_rows + has_columns);
    int rank = batch_rank;
    if (has_rows)
        shape[rank++] = a->shape[a->rank - 2];
    if (has_columns)
        shape[rank++] = b->shape[b->rank - 1];
    if (out && check_out(out, rank, shape, pg_descrs[dtype]) < 0)
        return NULL;
    pg_array *result = out ? (pg_array *)Py_NewRef(out)
                           : pg_array_new(context, pg_descrs[dtype], rank, shape, NULL);
    if (!result)
        return NULL;
    if (!out)
        result->is_scalar = rank == 0;
    if (PG_ALLOCATING(context, pg_multiply_matrices(a, b, (pg_dtype)dtype, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

static PyObject *multiply_objects(PyObject *left, PyObject *right, pg_array *out) {
    int checks = pg_watches_float_errors();
    if (checks)
        return checks < 0 ? NULL
                          : pg_call_checked("matmul", left, (PyObject *[]){right, (PyObject *)out},
                                            1 + !!out, NULL);
    PyObject *resident = pg_is_array(left) ? left : pg_is_array(right) ? right : (PyObject *)out;
    pg_context *context = resident ? pg_context_of((pg_array *)resident) : NULL;
    pg_array *a = pg_as_array_to_read(left, context);
    pg_array *b = a ? pg_as_array_to_read(right, context) : NULL;
    pg_array *result = b ? multiply("matmul", a, b, out) : NULL;
    Py_XDECREF(a);
    Py_XDECREF(b);
    return (PyObject *)result;
}

static PyObject *matmul(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    Py_ssize_t keywords = kwnames ? PyTuple_GET_SIZE(kwnames) : 0;
    if (nargs == 2 && !keywords)
        return multiply_objects(args[0], args[1], NULL);
    if (nargs >= 2 && nargs + keywords == 3 && pg_is_array(args[2]) &&
        (!keywords || !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(kwnames, 0), "out")))
        return multiply_objects(args[0], args[1], (pg_array *)args[2]);
    PyObject *general = PG_PYTHON(products, matmul_with_options);
    return general ? PyObject_Vectorcall(general, args, (size_t)nargs, kwnames) : NULL;
}

static PyObject *dot_of(PyObject *a, PyObject *b, PyObject *out) {
    int checks = pg_watches_float_errors();
    if (checks)
        return checks < 0 ? NULL
                          : pg_call_checked("dot", a, (PyObject *[]){b, out}, 1 + !!out, NULL);
    if (!out && pg_is_array(a) && pg_is_array(b) && !pg_is_sure_mask(a) && !pg_is_sure_mask(b)) {
        int left = ((pg_array *)a)->view.rank, right = ((pg_array *)b)->view.rank;
        if (left && right && (left == 1 || right <= 2)) /* where dot and matmul agree */
            return (PyObject *)multiply("dot", (pg_array *)a, (pg_array *)b, NULL);
    }
    return PG_CALL_PYTHON(products, general_dot, "OOO", a, b, out ? out : Py_None);
}

static PyObject *dot_function(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"dot", 2, 3, {"a", "b", "out"}};
    PyObject *given[3];
    return pg_parse(&signature, PG_ARGUMENTS, given) < 0 ? NULL
                                                         : dot_of(given[0], given[1], given[2]);
}

static PyObject *dot_method(PyObject *self, PG_FASTCALL) {
    static const pg_signature signature = {"dot", 1, 2, {"b", "out"}};
    PyObject *given[2];
    return pg_parse(&signature, PG_ARGUMENTS, given) < 0 ? NULL : dot_of(self, given[0], given[1]);
}

static pg_array *contract_arrays(pg_array *left, pg_array *right, int batch, int summed,
                                 pg_dtype dtype) {
    const pg_view *a = &left->view, *b = &right->view;
    if (batch < 0 || summed < 0 || batch > a->rank - summed || batch > b->rank - summed ||
        !pg_same_extents(a->shape, b->shape, batch) ||
        !pg_same_extents(a->shape + a->rank - summed, b->shape + batch, summed))
        return refuse_shapes("contract", a, b, "do not share such batch and summed axes");
    int kept = a->rank - summed, columns = b->rank - batch - summed;
    if (kept + columns > PG_MAX_RANK) {
        PyErr_Format(PyExc_ValueError, "the product would have %d axes, but arrays have at most %d",
                     kept + columns, PG_MAX_RANK);
        return NULL;
    }
    int64_t shape[PG_MAX_RANK];
    for (int axis = 0; axis < kept + columns; axis++)
        shape[axis] = axis < kept ? a->shape[axis] : b->shape[axis - kept + batch + summed];
    pg_context *context = pg_context_of(left);
    pg_array *result = pg_array_new(context, pg_descrs[dtype], kept + columns, shape, NULL);
    if (result &&
        PG_ALLOCATING(context, pg_contract(a, b, batch, summed, dtype, &result->view)) < 0)
        Py_CLEAR(result);
    return result;
}

static PyObject *contract(PyObject *Py_UNUSED(module), PyObject *args) {
    pg_array *a, *b;
    int batch, summed;
    PyObject *wanted = NULL;
    if (!PyArg_ParseTuple(args, "O!O!ii|O:contract", pg_array_type, &a, pg_array_type, &b, &batch,
                          &summed, &wanted))
        return NULL;
    int dtype = common_dtype(a, b);
    if (dtype < 0 || (dtype = pg_parse_dtype(wanted, (pg_dtype)dtype)) < 0 ||
        check_one_device(a, b) < 0)
        return NULL;
    return (PyObject *)contract_arrays(a, b, batch, summed, (pg_dtype)dtype);
}

static PyObject *operator_matmul(PyObject *left, PyObject *right) {
    return pg_is_operand(left) && pg_is_operand(right) ? multiply_objects(left, right, NULL)
                                                       : Py_NewRef(Py_NotImplemented);
}

static PyObject *in_place_matmul(PyObject *self, PyObject *other) {
    if (!pg_is_operand(other))
        Py_RETURN_NOTIMPLEMENTED;
    pg_array *a = (pg_array *)self, *b = pg_as_array(other, pg_context_of(a)), *result = NULL;
    if (b)
        result = b->view.rank < 2 ? refuse_shapes("@=", &a->view, &b->view,
                                                  "do not do: the second needs two axes or more")
                                  : multiply("@=", a, b, a);
    Py_XDECREF(b);
    return (PyObject *)result;
}

const PyType_Slot pg_matmul_slots[] = {
    {Py_nb_matrix_multiply, operator_matmul},
    {Py_nb_inplace_matrix_multiply, in_place_matmul},
    {0},
};

int pg_matmul_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("dot", dot_method, "dot($self, b, out=None)\n--\n\nAs numpy.dot."),
        {0},
    };
    static PyMethodDef functions[] = {
        PG_METHOD("matmul", matmul,
                  "matmul(x1, x2, /, out=None, *, casting='same_kind', order='K', dtype=None, "
                  "axes=None, signature=None)\n--\n\nThe product of matrices, of stacks of them, "
                  "or with a vector."),
        PG_METHOD("dot", dot_function,
                  "dot(a, b, out=None)\n--\n\nThe sum of products over a's last axis and b's "
                  "second to last, as numpy.dot."),
        {"contract", contract, METH_VARARGS,
         "contract(a, b, batch, summed, dtype=..., /)\n--\n\nA product of tensors. The first "
         "`batch` axes of both are a stack, and a's last `summed` axes are summed with b's next."},
        {0},
    };
    return pg_array_add_methods(methods) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
