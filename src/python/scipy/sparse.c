/* The primitives of engine/sparse/sparse.h, from which pygpu/scipy/sparse composes the rest. These
 * check dtypes and sizes. What the indices hold is the caller's to check, with sparse_survey. */
#include "python/scipy/scipy.h"

#include "engine/sparse/sparse.h"

#define TRIANGLE "pygpu.triangle"

static int expect(bool holds, const char *complaint) {
    if (!holds)
        PyErr_SetString(PyExc_ValueError, complaint);
    return holds ? 0 : -1;
}

static const pg_view *view_of(PyObject *object, const char *name) {
    pg_array *array = pg_expect_numbers(object, name);
    return array ? &array->view : NULL;
}

static bool is_vector_of(const pg_view *view, pg_dtype dtype) {
    return view->rank == 1 && view->dtype == dtype;
}

static int parse_pattern(PyObject *indptr, PyObject *indices, pg_csr *m) {
    m->data = NULL;
    if (!(m->indptr = view_of(indptr, "indptr")) || !(m->indices = view_of(indices, "indices")))
        return -1;
    return expect((is_vector_of(m->indptr, PG_INT32) || is_vector_of(m->indptr, PG_INT64)) &&
                      m->indptr->shape[0] && is_vector_of(m->indices, m->indptr->dtype),
                  "indptr and indices must be vectors, both of int32 or both of int64");
}

static int parse_csr(PyObject *indptr, PyObject *indices, PyObject *data, pg_csr *m) {
    if (parse_pattern(indptr, indices, m) < 0 || !(m->data = view_of(data, "data")))
        return -1;
    return expect(pg_same_shape(m->data, m->indices), "there must be one datum for each index");
}

static pg_context *context_of(const pg_csr *matrix) { return matrix->indptr->storage->context; }
static int64_t rows_of(const pg_csr *matrix) { return matrix->indptr->shape[0] - 1; }

static pg_array *new_vector(const pg_csr *beside, pg_dtype dtype, int64_t size) {
    return pg_array_new(context_of(beside), pg_descrs[dtype], 1, &size, NULL);
}

static int64_t bytes_of_cuts(const pg_csr *matrix) {
    return (pg_count_tiles(matrix) + 1) * (int64_t)sizeof(pg_cut);
}

static pg_array *survey(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"sparse_survey", 2, 2, {"indptr", "indices"}};
    PyObject *given[2];
    pg_csr m;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || parse_pattern(given[0], given[1], &m) < 0)
        return NULL;
    pg_array *result = new_vector(&m, PG_INT64, PG_FINDINGS);
    return PG_FILLED(result, pg_survey_pattern(&m, &result->view));
}

static pg_array *cut(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {"sparse_cut", 2, 2, {"indptr", "indices"}};
    PyObject *given[2];
    pg_csr m;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || parse_pattern(given[0], given[1], &m) < 0)
        return NULL;
    pg_array *result = new_vector(&m, PG_UINT8, bytes_of_cuts(&m));
    return PG_FILLED(result, pg_cut_into_tiles(&m, &result->view));
}

static pg_array *locate(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "sparse_locate", 4, 4, {"indptr", "indices", "rows", "columns"}};
    PyObject *given[4];
    pg_csr m;
    const pg_view *rows, *columns;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        parse_pattern(given[0], given[1], &m) < 0 || !(rows = view_of(given[2], "rows")) ||
        !(columns = view_of(given[3], "columns")) ||
        expect(is_vector_of(rows, m.indptr->dtype) && is_vector_of(columns, rows->dtype) &&
                   pg_same_shape(rows, columns) && (rows_of(&m) || !rows->shape[0]),
               "rows and columns must be vectors of one size, with the dtype of the indices") < 0)
        return NULL;
    pg_array *result = new_vector(&m, rows->dtype, rows->shape[0]);
    return PG_FILLED(result, pg_locate_entries(&m, rows, columns, &result->view));
}

static pg_array *new_product(const pg_csr *m, const pg_view *x) {
    int dtype = (int)x->dtype;
    if (m->data->dtype != x->dtype) {
        PyArray_Descr *common = PyArray_PromoteTypes(pg_descrs[m->data->dtype], pg_descrs[dtype]);
        dtype = common ? pg_dtype_of(common) : -1;
        Py_XDECREF(common);
    }
    if (dtype < 0)
        return NULL;
    int64_t shape[2] = {rows_of(m), x->shape[x->rank - 1]};
    return pg_array_new(context_of(m), pg_descrs[dtype == PG_FLOAT16 ? PG_FLOAT32 : dtype], x->rank,
                        shape, NULL);
}

static PyObject *product(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "sparse_product", 5, 6, {"indptr", "indices", "data", "cuts", "x", "dots"}};
    PyObject *given[6];
    pg_csr m;
    const pg_view *cuts, *x;
    bool wants_dots;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        parse_csr(given[0], given[1], given[2], &m) < 0 || !(cuts = view_of(given[3], "cuts")) ||
        !(x = view_of(given[4], "x")) || pg_parse_flag(given[5], &wants_dots) < 0 ||
        expect((int64_t)pg_view_bytes(cuts) == bytes_of_cuts(&m) &&
                   (x->rank == 1 || x->rank == 2) &&
                   (!wants_dots || (x->rank == 1 && x->shape[0] == rows_of(&m))),
               "sparse_product takes a matrix's own cuts, and a vector or a matrix") < 0)
        return NULL;
    pg_array *out = new_product(&m, x), *dots = NULL;
    if (out && wants_dots && !(dots = new_vector(&m, out->view.dtype, pg_count_tiles(&m))))
        Py_CLEAR(out);
    out = PG_FILLED(out, pg_sparse_times_dense(&m, cuts, x, &out->view, dots ? &dots->view : NULL));
    if (out && dots)
        return Py_BuildValue("NN", out, dots);
    Py_XDECREF(dots);
    return (PyObject *)out;
}

static bool is_plain_beside(const pg_view *view, const pg_csr *other) {
    return pg_is_plain_buffer(view) && pg_view_size(view) &&
           view->storage->context == context_of(other);
}

/* Takes a tuple of indptr, indices and data, which must suit cuSPARSE and be like the `first`. */
static int parse_for_library(PyObject *tuple, pg_csr *m, const pg_csr *first) {
    PyObject *indptr, *indices, *data;
    if (!PyArg_ParseTuple(tuple, "OOO", &indptr, &indices, &data) ||
        parse_csr(indptr, indices, data, m) < 0)
        return -1;
    return expect(m->indptr->dtype == PG_INT32 && m->data->dtype >= PG_FLOAT32 &&
                      m->data->dtype == first->data->dtype && is_plain_beside(m->indptr, first) &&
                      is_plain_beside(m->indices, first) && is_plain_beside(m->data, first),
                  "cuSPARSE takes int32 indices and floating data, dense and on one device");
}

static PyObject *times_sparse(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *left, *right, *result;
    long long columns;
    pg_csr a, b, c;
    if (!PyArg_ParseTuple(args, "OOLO:sparse_times_sparse", &left, &right, &columns, &result) ||
        parse_for_library(left, &a, &a) < 0 || parse_for_library(right, &b, &a) < 0 ||
        parse_for_library(result, &c, &a) < 0 ||
        expect(rows_of(&c) == rows_of(&a), "the product must have the rows of a") < 0)
        return NULL;
    int status = PG_ALLOCATING(context_of(&a), pg_sparse_times_sparse(&a, &b, columns, &c));
    return status < 0 ? NULL : PyBool_FromLong(status != PG_CUSPARSE_DECLINES);
}

static void free_triangle(PyObject *capsule) {
    pg_triangle *triangle = PyCapsule_GetPointer(capsule, TRIANGLE);
    pg_context *context = PyCapsule_GetContext(capsule);
    if (context) {
        pg_lock(context);
        pg_triangle_forget(context, triangle);
        pg_unlock(context);
    }
    PyMem_Free(triangle);
}

static PyObject *new_triangle(PyObject *Py_UNUSED(module), PyObject *lower) {
    bool is_lower;
    if (pg_parse_flag(lower, &is_lower) < 0)
        return NULL;
    pg_triangle *triangle = PyMem_Malloc(sizeof *triangle);
    if (!triangle)
        return PyErr_NoMemory();
    *triangle = (pg_triangle){.is_lower = is_lower};
    PyObject *capsule = PyCapsule_New(triangle, TRIANGLE, free_triangle);
    if (!capsule)
        PyMem_Free(triangle);
    return capsule;
}

static PyObject *solve_triangle(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *capsule, *matrix;
    pg_triangle *triangle;
    pg_array *b;
    pg_csr a;
    if (!PyArg_ParseTuple(args, "OOO!:sparse_solve", &capsule, &matrix, pg_array_type, &b) ||
        !(triangle = PyCapsule_GetPointer(capsule, TRIANGLE)) ||
        parse_for_library(matrix, &a, &a) < 0 ||
        expect(b->view.rank && b->view.shape[0] == rows_of(&a) && b->view.dtype == a.data->dtype &&
                   is_plain_beside(&b->view, &a),
               "b must be dense, with the matrix's rows, dtype and device") < 0 ||
        PyCapsule_SetContext(capsule, context_of(&a)) < 0)
        return NULL;
    pg_array *x = pg_array_new_like(b, b->descr, 'C');
    return (PyObject *)PG_FILLED(x, pg_solve_triangle(triangle, &a, &b->view, &x->view));
}

int pg_sparse_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("sparse_survey", survey,
                  "sparse_survey(indptr, indices)\n--\n\nThe int64 findings of "
                  "kernels/pg/abi/sparse.h, for a pattern that may be malformed."),
        PG_METHOD("sparse_cut", cut,
                  "sparse_cut(indptr, indices)\n--\n\nThe cuts that sparse_product needs."),
        PG_METHOD("sparse_locate", locate,
                  "sparse_locate(indptr, indices, rows, columns)\n--\n\nThe entry at each row and "
                  "column of a sorted pattern, or else ~n, where n entries come before it."),
        PG_METHOD(
            "sparse_product", product,
            "sparse_product(indptr, indices, data, cuts, x, dots=False)\n--\n\nA CSR matrix times "
            "x. With `dots`, it also returns a vector whose sum is vdot(x, result)."),
        {"sparse_times_sparse", times_sparse, METH_VARARGS,
         "sparse_times_sparse(a, b, columns, c, /)\n--\n\nFills the start of c with a times b. "
         "Each is (indptr, indices, data); a and b are canonical, and c is large enough. Returns "
         "False if cuSPARSE declines."},
        {"sparse_triangle", new_triangle, METH_O,
         "sparse_triangle(lower, /)\n--\n\nA place for sparse_solve to keep its analysis."},
        {"sparse_solve", solve_triangle, METH_VARARGS,
         "sparse_solve(triangle, a, b, /)\n--\n\nSolves a x = b, for a canonical triangular a with "
         "all its diagonal. Each call with one triangle has the same a and the same shape of b."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
