#include "python/user_arguments.h"

/* A smaller number given for a pointer is a mistake. */
enum { LOWEST_ADDRESS = 1 << 16 };

/* The functions that pack return 0, -1, or this if Python has to convert the object first. */
enum { NEEDS_PYTHON = 1 };

static int refuse(const pg_packing *p, PyObject *error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *cause = PyUnicode_FromFormatV(format, values);
    va_end(values);
    const char *label = p->wanted->label;
    if (cause)
        PyErr_Format(error, "argument %zd of %U%s%s%s %U", p->position + 1, p->kernel,
                     *label ? " (" : "", label, *label ? ")" : "", cause);
    Py_XDECREF(cause);
    return -1;
}

static bool is_inexact(int dtype) { return dtype >= PG_FLOAT16 && dtype <= PG_COMPLEX128; }

#define CONVERT_OR_REINTERPRET                                                                     \
    "convert it with astype(), or pass its gpudata to have the bytes read as they are"

static int check_array(const pg_packing *p, const pg_array *array) {
    const pg_view *view = &array->view;
    int element = p->wanted->element;
    if (!pg_view_is_dense(view) && !pg_is_complex_part(array))
        return refuse(p, PyExc_ValueError,
                      "is not contiguous; pass a copy(), or its gpudata if the kernel allows for "
                      "the strides");
    /* Bytes, complex numbers and structs are often read as something else on purpose. */
    if (element != PG_UNKNOWN && element != (int)view->dtype && view->itemsize > 1 &&
        view->dtype <= PG_FLOAT64) {
        if (view->itemsize != pg_dtypes[element].size)
            return refuse(p, PyExc_TypeError, "is an array of %S; " CONVERT_OR_REINTERPRET,
                          array->descr);
        if (is_inexact(element) != is_inexact(view->dtype) &&
            PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                             "%U (%s) is given an array of %S; " CONVERT_OR_REINTERPRET, p->kernel,
                             p->wanted->label, array->descr) < 0)
            return -1;
    }
    bool is_mask = element != PG_UNKNOWN && view->dtype == PG_BOOL; /* PyCUDA's hold numbers */
    return is_mask || pg_is_complex_part(array) ? NEEDS_PYTHON : 0;
}

static int pack_memory(const pg_packing *p, PyObject *object) {
    const pg_kernel_parameter *wanted = p->wanted;
    if ((wanted->size && wanted->size != sizeof(pg_address)) || is_inexact(wanted->dtype))
        return refuse(p, PyExc_TypeError, "must be a value, not device memory");
    int status = pg_is_array(object) ? check_array(p, (pg_array *)object) : 0;
    if (status)
        return status;
    p->packed->memory = pg_pointer_into(object);
    p->packed->intent = wanted->is_read_only ? PG_READ : PG_WRITE;
    if (p->packed->memory.context != p->context)
        return refuse(p, PyExc_ValueError, "is on %R, and the kernel on %R",
                      pg_device_object(p->packed->memory.context), pg_device_object(p->context));
    return 0;
}

static int convert_number(const pg_packing *p, PyObject *number) {
    int dtype = p->wanted->dtype;
    if (dtype == PG_UNKNOWN)
        return refuse(p, PyExc_TypeError,
                      "is a Python %s, and the parameter's type is not plain from the source; "
                      "pass a NumPy scalar such as numpy.int32(n) or numpy.float32(x)",
                      Py_TYPE(number)->tp_name);
    int status = pg_convert_argument(number, (pg_dtype)dtype, &p->packed->value);
    if (status <= 0)
        return status;
    return refuse(p, status == PG_WRONG_KIND ? PyExc_TypeError : PyExc_OverflowError,
                  "cannot hold %R", number);
}

static int check_size(const pg_packing *p, PyObject *object, size_t size) {
    if (!p->wanted->size || p->wanted->size == size)
        return 0;
    return refuse(p, PyExc_TypeError, "takes %u bytes, and the %s given has %zu", p->wanted->size,
                  PyBytes_Check(object) ? "struct" : Py_TYPE(object)->tp_name, size);
}

static int pack_numpy_scalar(const pg_packing *p, PyObject *scalar) {
    int wanted = p->wanted->dtype;
    if (wanted != PG_UNKNOWN && (p->converts || Py_TYPE(scalar) == pg_descrs[wanted]->typeobj))
        return convert_number(p, scalar);
    PyArray_Descr *descr = PyArray_DescrFromScalar(scalar);
    int given = descr ? pg_dtype_of(descr) : -1;
    Py_XDECREF(descr);
    if (given < 0 || check_size(p, scalar, (size_t)pg_dtypes[given].size) < 0)
        return -1;
    if (wanted != PG_UNKNOWN && (is_inexact(given) || is_inexact(wanted)))
        return convert_number(p, scalar);
    return PyArray_ScalarAsCtype(scalar, &p->packed->value), 0;
}

static int pack(const pg_packing *p, PyObject *object) {
    int status;
    if (pg_is_array(object) || pg_is_allocation(object))
        return pack_memory(p, object);
    if (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool)) {
        status = pack_numpy_scalar(p, object);
    } else if (PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object)) {
        status = convert_number(p, object);
    } else if (object == Py_None && p->wanted->is_pointer) {
        return 0;
    } else if (PyBytes_Check(object)) {
        if (p->wanted->is_pointer)
            return refuse(p, PyExc_TypeError,
                          "must be device memory; upload host data with to_gpu(), or wrap it in "
                          "driver.In, Out or InOut");
        *p->bytes = PyBytes_AS_STRING(object);
        return check_size(p, object, (size_t)PyBytes_GET_SIZE(object));
    } else {
        return NEEDS_PYTHON;
    }
    uint64_t address = p->packed->value.words[0];
    if (status == 0 && p->wanted->is_pointer && address && address < LOWEST_ADDRESS)
        return refuse(p, PyExc_TypeError, "must be device memory, not the number %R", object);
    return status;
}

int pg_pack_argument(const pg_packing *p, PyObject *object) {
    *p->packed = (pg_kernel_argument){0};
    *p->bytes = &p->packed->value;
    int status = pack(p, object);
    if (status != NEEDS_PYTHON)
        return status;
    int element = p->wanted->element;
    bool may_be_pointer = p->wanted->is_pointer || !*p->wanted->label;
    PyObject *replacement = p->packed->replacement = PG_CALL_PYTHON(
        "pygpu._launch", "convert", "OOOi", object, pg_device_object(p->context),
        element == PG_UNKNOWN ? Py_None : (PyObject *)pg_descrs[element], may_be_pointer);
    if (!replacement || (status = pack(p, replacement)) != NEEDS_PYTHON)
        return replacement ? status : -1;
    return refuse(p, PyExc_TypeError, "cannot be of type %s", Py_TYPE(object)->tp_name);
}

static int parse_parameter(PyObject *fields, pg_kernel_parameter *to) {
    const char *label;
    PyObject *dtype, *element;
    if (!PyArg_ParseTuple(fields, "sIOOpp", &label, &to->size, &dtype, &element, &to->is_pointer,
                          &to->is_read_only))
        return -1;
    snprintf(to->label, sizeof to->label, "%s", label);
    to->dtype = dtype == Py_None ? PG_UNKNOWN : pg_parse_dtype(dtype, PG_BOOL);
    to->element = element == Py_None ? PG_UNKNOWN : pg_parse_dtype(element, PG_BOOL);
    return PyErr_Occurred() ? -1 : 0;
}

PyObject *pg_new_kernel_signature(PyObject *parameters, bool converts) {
    Py_ssize_t count = parameters ? PyTuple_GET_SIZE(parameters) : 0;
    if (count > PG_MAX_KERNEL_PARAMETERS)
        return PyErr_Format(PyExc_ValueError, "a kernel cannot have %zd parameters", count);
    PyObject *bytes =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(sizeof(pg_kernel_signature) +
                                                     (size_t)count * sizeof(pg_kernel_parameter)));
    if (!bytes)
        return NULL;
    pg_kernel_signature *made = (pg_kernel_signature *)PyBytes_AS_STRING(bytes);
    *made = (pg_kernel_signature){parameters ? (int)count : PG_UNKNOWN, converts};
    for (Py_ssize_t i = 0; bytes && i < count; i++)
        if (parse_parameter(PyTuple_GET_ITEM(parameters, i), &made->parameters[i]) < 0)
            Py_CLEAR(bytes);
    return bytes;
}
