/* The `mode` and `output` arguments of ndimage's functions. */
#include "python/scipy/scipy.h"

#include "engine/primitives/primitives.h"

int pg_parse_filter_mode(PyObject *mode) {
    static const struct {
        const char *name;
        pg_boundary rule;
    } modes[] = {
        {"reflect", PG_SYMMETRIC}, {"constant", PG_CONSTANT},
        {"nearest", PG_EDGE},      {"mirror", PG_REFLECT},
        {"wrap", PG_WRAP},         {"grid-mirror", PG_SYMMETRIC},
        {"grid-wrap", PG_WRAP},    {"grid-constant", PG_CONSTANT},
    };
    for (size_t i = 0; PyUnicode_Check(mode) && i < Py_ARRAY_LENGTH(modes); i++)
        if (PyUnicode_CompareWithASCIIString(mode, modes[i].name) == 0)
            return (int)modes[i].rule;
    PyErr_Format(PyExc_RuntimeError,
                 "boundary mode %R is not supported; use 'reflect', 'constant', 'nearest', "
                 "'mirror' or 'wrap'",
                 mode);
    return -1;
}

static bool can_be_filled(const pg_array *output, const pg_array *input) {
    return pg_is_plain_buffer(&output->view) && pg_context_of(output) == pg_context_of(input) &&
           !pg_may_share_memory(output->view.storage, input->view.storage);
}

pg_array *pg_result_for(PyObject *output, const pg_array *input, int rank, const int64_t *shape) {
    PyObject *dtype = output;
    if (pg_is_array(output)) {
        pg_array *given = (pg_array *)output;
        if (pg_array_claim(given) < 0 || pg_refuse_structs(given) < 0)
            return NULL;
        if (given->view.rank == rank && pg_same_extents(given->view.shape, shape, rank) &&
            can_be_filled(given, input))
            return (pg_array *)Py_NewRef(output);
        dtype = (PyObject *)given->descr;
    } else if (PyArray_Check(output)) {
        dtype = (PyObject *)PyArray_DESCR((PyArrayObject *)output);
    }
    int type = pg_parse_dtype(dtype, PG_BOOL);
    return type < 0 ? NULL : pg_array_new(pg_context_of(input), pg_descrs[type], rank, shape, NULL);
}

PyObject *pg_deliver(pg_array *result, PyObject *output) {
    if (!result || (PyObject *)result == output || !(pg_is_array(output) || PyArray_Check(output)))
        return (PyObject *)result;
    int status = PyObject_SetItem(output, Py_Ellipsis, (PyObject *)result);
    Py_DECREF(result);
    return status < 0 ? NULL : Py_NewRef(output);
}
