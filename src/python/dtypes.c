/* Between NumPy's dtypes and scalars and the engine's. */
#include "python/array/array.h"

PyArray_Descr *pg_descrs[PG_DTYPE_COUNT];
static signed char dtype_by_number[NPY_NTYPES_LEGACY];

int pg_dtype_of(PyArray_Descr *descr) {
    int number = descr->type_num;
    if (number >= 0 && number < NPY_NTYPES_LEGACY && dtype_by_number[number] >= 0)
        return dtype_by_number[number];
    if (number == NPY_VOID && !PyDataType_REFCHK(descr) && !PyDataType_HASSUBARRAY(descr) &&
        descr->elsize > 0 && descr->elsize <= INT_MAX)
        return PG_OPAQUE;
    PyErr_Format(PyExc_TypeError,
                 "a device cannot hold dtype %S; convert to bool, an integer type, float16 to "
                 "float64, complex64, complex128, or a struct of these",
                 descr);
    return -1;
}

/* As numpy.dtype(), which takes a scalar for its dtype but refuses an array. It would take any
 * device array for its `dtype` attribute, and so hide the slip. */
static PyArray_Descr *any_descr(PyObject *spelling) {
    PyArray_Descr *descr;
    if (pg_is_array(spelling) && !((pg_array *)spelling)->is_scalar)
        return (PyArray_Descr *)PyErr_Format(PyExc_TypeError,
                                             "an array was given as a dtype; pass its .dtype");
    return PyArray_DescrConverter(spelling, &descr) ? descr : NULL;
}

PyArray_Descr *pg_parse_descr_and_order(PyObject *spelling, PyArray_Descr *fallback,
                                        PyArray_Descr **foreign) {
    *foreign = NULL;
    if (!spelling)
        return (PyArray_Descr *)Py_NewRef(fallback);
    PyArray_Descr *given = any_descr(spelling), *native = NULL;
    if (!given)
        return NULL;
    int dtype = pg_dtype_of(given);
    if (dtype == PG_OPAQUE)
        native = PyArray_DescrNewByteorder(given, NPY_NATIVE);
    else if (dtype >= 0)
        native = (PyArray_Descr *)Py_NewRef(pg_descrs[dtype]);
    if (native && native != given && !PyArray_EquivTypes(native, given))
        *foreign = given;
    else
        Py_DECREF(given);
    return native;
}

PyArray_Descr *pg_parse_descr(PyObject *spelling, PyArray_Descr *fallback) {
    PyArray_Descr *foreign, *native = pg_parse_descr_and_order(spelling, fallback, &foreign);
    Py_XDECREF(foreign);
    return native;
}

int pg_parse_dtype(PyObject *spelling, pg_dtype fallback) {
    if (!spelling)
        return (int)fallback;
    PyArray_Descr *descr = pg_parse_descr(spelling, NULL);
    int dtype = descr ? pg_dtype_of(descr) : -1;
    if (dtype == PG_OPAQUE)
        PyErr_Format(PyExc_TypeError, "cannot compute with the struct dtype %S", descr);
    Py_XDECREF(descr);
    return dtype == PG_OPAQUE ? -1 : dtype;
}

static bool convert_float(double value, pg_dtype dtype, pg_scalar *scalar) {
    pg_dtype part = pg_real_dtype(dtype);
    if (part == PG_FLOAT32)
        scalar->float32[0] = (float)value;
    else if (part == PG_FLOAT64)
        scalar->float64[0] = value;
    return part == PG_FLOAT32 || part == PG_FLOAT64;
}

static bool convert_integer(PyObject *object, pg_dtype dtype, pg_scalar *scalar) {
    int overflow;
    int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow || !pg_is_integer(dtype))
        return !overflow && convert_float((double)value, dtype, scalar);
    int bits = 8 * pg_dtypes[dtype].size - 1;
    scalar->int64 = value; /* little-endian, so narrower types find theirs too */
    return pg_dtypes[dtype].kind == 'i' ? value >> bits == 0 || value >> bits == -1
                                        : value >> bits >> 1 == 0;
}

int pg_convert_scalar(PyObject *object, pg_dtype dtype, pg_scalar *scalar) {
    *scalar = (pg_scalar){{0}};
    if (PyLong_CheckExact(object)
            ? convert_integer(object, dtype, scalar)
            : PyFloat_Check(object) && convert_float(PyFloat_AS_DOUBLE(object), dtype, scalar))
        return 0;
    if (pg_is_scalar_of(object, dtype)) {
        PyArray_ScalarAsCtype(object, scalar);
        return 0;
    }
    return PyArray_Pack(pg_descrs[dtype], scalar, object);
}

int pg_convert_argument(PyObject *object, pg_dtype dtype, pg_scalar *scalar) {
    if (pg_is_scalar_of(object, dtype)) /* the usual case, which needs none of the checks */
        return pg_convert_scalar(object, dtype, scalar);
    bool is_float = PyFloat_Check(object) || PyArray_IsScalar(object, Floating);
    bool is_complex = PyComplex_Check(object) || PyArray_IsScalar(object, ComplexFloating);
    char kind = pg_dtypes[dtype].kind;
    if (!pg_is_number(object) || (kind != 'c' && (is_complex || (is_float && kind != 'f'))))
        return PG_WRONG_KIND;
    /* NumPy would wrap its own integers around. */
    PyObject *plain = is_float || is_complex ? Py_NewRef(object) : PyNumber_Long(object);
    int status = plain ? pg_convert_scalar(plain, dtype, scalar) : -1;
    Py_XDECREF(plain);
    if (status == 0 || !PyErr_ExceptionMatches(PyExc_OverflowError))
        return status;
    PyErr_Clear();
    return PG_OUT_OF_RANGE;
}

static PyObject *as_dtype(PyObject *Py_UNUSED(module), PyObject *spelling) {
    return (PyObject *)any_descr(spelling);
}

int pg_dtypes_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"as_dtype", as_dtype, METH_O,
         "as_dtype(spelling, /)\n--\n\nA `dtype=` argument as numpy.dtype() takes it, even if no "
         "device can hold it."},
        {0},
    };
    static const int numbers[] = {
#define X(name, type, bytes, kind) NPY_##name,
        PG_DTYPES(X)
#undef X
    };
    memset(dtype_by_number, -1, sizeof dtype_by_number);
    for (int dtype = 0; dtype < PG_DTYPE_COUNT; dtype++) {
        if (!(pg_descrs[dtype] = PyArray_DescrFromType(numbers[dtype])))
            return -1;
        dtype_by_number[numbers[dtype]] = (signed char)dtype;
    }
    dtype_by_number[NPY_LONGLONG] = PG_INT64;
    dtype_by_number[NPY_ULONGLONG] = PG_UINT64;
    return PyModule_AddFunctions(module, functions);
}
