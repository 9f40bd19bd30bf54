/* Checking and packing what a whole kernel is called with. */
#include "python/kernels/user_kernels.h"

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

static bool is_byte(int dtype) { return dtype == PG_INT8 || dtype == PG_UINT8; }

/* Whether a pointer to `element` can be meant for an array of another dtype. */
static bool reads_as(pg_dtype given, pg_dtype element) {
    if (given == PG_OPAQUE || is_byte(element) || (element == PG_BOOL && is_byte(given)))
        return true;
    if (pg_is_integer(given) && pg_is_integer(element)) /* another sign, or bytes as words */
        return pg_dtypes[given].size == pg_dtypes[element].size ||
               (given == PG_UINT8 && pg_dtypes[element].kind == 'u');
    return pg_real_dtype(given) == pg_real_dtype(element);
}

/* Whether it is a mask, of bools or of a peer's numbers, that a pointer cannot read as it is. */
static bool is_unfit_mask(const pg_array *array, int element) {
    pg_dtype own = array->view.dtype;
    if (own == PG_BOOL)
        return element != PG_BOOL && !is_byte(element);
    return array->mask && element != PG_UNKNOWN && !pg_is_complex(own) &&
           (pg_dtypes[own].size != pg_dtypes[element].size || !reads_as(own, element));
}

static int refuse_mask(const pg_packing *p, const pg_array *mask) {
    return refuse(p, PyExc_TypeError,
                  "is a mask of %S, which the kernel may read as another type; pass astype() of "
                  "the type that it reads, or view(\"u1\") for the bytes as they are",
                  mask->descr);
}

static int refuse_dtype(const pg_packing *p, const pg_array *array) {
    return refuse(p, PyExc_TypeError,
                  "points to %S, and is an array of %S; convert it with astype(), or pass a "
                  "view() or its %s to have the bytes read as they are",
                  pg_descrs[p->wanted->element], array->descr,
                  p->rules == PG_CUPYS_RULES ? "data" : "gpudata");
}

/* CuPy checks nothing, so its programs do more on purpose than reads_as allows. What is left is
 * nearly always a forgotten dtype, such as float64 for a `float *`. */
static bool cupy_reads_as(const pg_view *view, const pg_kernel_parameter *wanted) {
    pg_dtype given = view->dtype, element = (pg_dtype)wanted->element;
    int size = pg_dtypes[given].size, element_size = pg_dtypes[element].size;
    bool is_bits = pg_dtypes[given].kind == 'u';
    /* Bytes are scratch memory, and an empty array is a placeholder. */
    if (given == element || reads_as(given, element) || is_byte(given) || !pg_view_size(view))
        return true;
    if (wanted->is_vector || pg_is_complex(element)) /* wide loads, but not the other precision */
        return given == PG_FLOAT16 || (wanted->is_vector && !is_inexact(given));
    if (!pg_is_integer(element)) /* the same bits, or a complex64 that moves as a double */
        return size == element_size && (is_bits || size == 2 || given == PG_COMPLEX64);
    if (is_inexact(given)) /* the bits of one number, or of several */
        return size <= element_size || pg_is_complex(given);
    if (pg_dtypes[element].kind == 'u' && (is_bits || given == PG_BOOL)) /* words of any width */
        return true;
    return pg_view_size(view) == 1 && size > element_size; /* the low bytes of a counter */
}

static int check_array(const pg_packing *p, const pg_array *array) {
    const pg_view *view = &array->view;
    int element = p->wanted->element;
    if (p->rules == PG_CUPYS_RULES)
        return element == PG_UNKNOWN || cupy_reads_as(view, p->wanted) ? 0 : refuse_dtype(p, array);
    if (!pg_view_is_dense(view) && !pg_is_complex_part(array))
        return refuse(p, PyExc_ValueError,
                      "is not contiguous; pass a copy(), or its gpudata if the kernel allows for "
                      "the strides");
    if (is_unfit_mask(array, element)) /* it goes through a copy, in the pointer's type */
        return element == PG_UNKNOWN || pg_is_complex(element) ? refuse_mask(p, array)
                                                               : NEEDS_PYTHON;
    if (element != PG_UNKNOWN && element != (int)view->dtype && !reads_as(view->dtype, element))
        return refuse_dtype(p, array);
    return pg_is_complex_part(array) ? NEEDS_PYTHON : 0;
}

/* The unfit mask whose gpudata this is, or NULL. */
static pg_array *mask_behind(const pg_packing *p, PyObject *object) {
    if (p->rules == PG_CUPYS_RULES || !pg_is_allocation(object))
        return NULL;
    pg_array *array = ((pg_allocation *)object)->array;
    return array && is_unfit_mask(array, p->wanted->element) ? array : NULL;
}

/* Bools may be read as words on purpose, and strides or an offset count in some element's size. */
static int check_masks_gpudata(const pg_packing *p, const pg_allocation *place) {
    const pg_view *view = &place->array->view;
    bool is_clear = (view->dtype != PG_BOOL || is_inexact(p->wanted->element)) &&
                    pg_view_is_dense(view) && place->offset == view->offset;
    return is_clear ? NEEDS_PYTHON : refuse_mask(p, place->array);
}

/* An array of one element could stand for its value or for its address. */
static int check_one_element(const pg_packing *p, const pg_array *array) {
    const pg_kernel_parameter *wanted = p->wanted;
    bool is_0d = array->view.rank == 0, takes_number = wanted->dtype != PG_UNKNOWN;
    if (wanted->form == PG_VALUE_PARAMETER && is_0d &&
        (takes_number || array->view.dtype == PG_OPAQUE))
        return NEEDS_PYTHON;
    if (p->rules == PG_CUPYS_RULES)
        return 0;
    if (!is_0d && !(wanted->form == PG_VALUE_PARAMETER && takes_number))
        return 0;
    return refuse(p, PyExc_TypeError,
                  "is an array of one element, and could mean its value or its address; pass "
                  "get()%s, or its gpudata",
                  is_0d ? "" : " of the element");
}

static int pack_memory(const pg_packing *p, PyObject *object) {
    const pg_kernel_parameter *wanted = p->wanted;
    const pg_array *array = pg_is_array(object) ? (pg_array *)object : NULL;
    int status = 0;
    if (wanted->form != PG_POINTER_PARAMETER) {
        if (array && pg_view_size(&array->view) == 1 && (status = check_one_element(p, array)))
            return status;
        if ((wanted->size && wanted->size != sizeof(pg_address)) || is_inexact(wanted->dtype))
            return refuse(p, PyExc_TypeError, "must be a value, not device memory");
    }
    if (array && (status = check_array(p, array)))
        return status;
    if (!array && mask_behind(p, object))
        return check_masks_gpudata(p, (pg_allocation *)object);
    if (p->rules == PG_CUPYS_RULES && array && !array->base && !pg_view_size(&array->view))
        return 0; /* kernels test for the null pointer that an empty array has in CuPy */
    p->packed->memory = pg_pointer_into(object);
    p->packed->intent = wanted->may_write ? PG_WRITE : PG_READ;
    if (p->packed->memory.context != p->context)
        return refuse(p, PyExc_ValueError, "is on %R, and the kernel on %R",
                      pg_device_object(p->packed->memory.context), pg_device_object(p->context));
    return 0;
}

static int convert_number(const pg_packing *p, PyObject *number) {
    int dtype = p->wanted->dtype;
    if (dtype == PG_UNKNOWN)
        return refuse(p, PyExc_TypeError,
                      "is a %s%s, and the parameter is a struct or of unknown type; "
                      "pass a NumPy scalar such as numpy.int32(n) or numpy.float32(x)",
                      PyArray_IsScalar(number, Generic) ? "" : "Python ", Py_TYPE(number)->tp_name);
    int status = pg_convert_argument(number, (pg_dtype)dtype, &p->packed->value);
    if (status <= 0)
        return status;
    return refuse(p, status == PG_WRONG_KIND ? PyExc_TypeError : PyExc_OverflowError,
                  "cannot hold %R", number);
}

static int check_size(const pg_packing *p, PyObject *object, size_t size) {
    unsigned wanted = p->wanted->size;
    if (!wanted || wanted == size || (p->rules == PG_CUPYS_RULES && wanted < size))
        return 0;
    return refuse(p, PyExc_TypeError, "takes %u bytes, and the %s given has %zu", wanted,
                  PyBytes_Check(object) ? "struct" : Py_TYPE(object)->tp_name, size);
}

/* As in PyCUDA, its bytes go as they are to a parameter of unknown type, or from one integer type
 * to another of that size. */
static int pack_numpy_scalar(const pg_packing *p, PyObject *scalar) {
    int wanted = p->wanted->dtype;
    if (wanted != PG_UNKNOWN &&
        (p->rules == PG_PREPARED_RULES || pg_is_scalar_of(scalar, (pg_dtype)wanted)))
        return convert_number(p, scalar);
    PyArray_Descr *descr = PyArray_DescrFromScalar(scalar);
    int given = descr ? pg_dtype_of(descr) : -1;
    Py_XDECREF(descr);
    if (given < 0 || check_size(p, scalar, (size_t)pg_dtypes[given].size) < 0)
        return -1;
    if (wanted != PG_UNKNOWN && !(pg_is_integer(given) && pg_is_integer(wanted)))
        return convert_number(p, scalar);
    return PyArray_ScalarAsCtype(scalar, &p->packed->value), 0;
}

/* CuPy passes a NumPy scalar's own bytes, and a Python number as 64-bit parts, of which a parameter
 * reads the first. Those bytes go here too wherever they can have been meant. */
static int pack_cupys_number(const pg_packing *p, PyObject *number) {
    int wanted = p->wanted->dtype;
    pg_scalar *value = &p->packed->value;
    bool is_integer = PyLong_Check(number) || PyArray_IsScalar(number, Integer);
    bool takes_integer = wanted != PG_UNKNOWN && wanted != PG_BOOL && pg_is_integer(wanted);
    if (is_integer && (takes_integer || (wanted == PG_UNKNOWN && p->wanted->size <= 8))) {
        value->words[0] = PyLong_AsUnsignedLongLongMask(number);
        return value->words[0] == UINT64_MAX && PyErr_Occurred() ? -1 : 0;
    }
    if (PyArray_IsScalar(number, Generic)) {
        bool is_bits_of_half = wanted == PG_FLOAT16
                                   ? PyArray_IsScalar(number, UInt16)
                                   : p->wanted->size == 2 && PyArray_IsScalar(number, Half);
        if (is_bits_of_half)
            return PyArray_ScalarAsCtype(number, value), 0;
        if (wanted == PG_UNKNOWN && !PyArray_IsScalar(number, Double))
            return pack_numpy_scalar(p, number);
    }
    pg_dtype own = PyComplex_Check(number) ? PG_COMPLEX128 : PG_FLOAT64;
    if (wanted == PG_UNKNOWN && !is_integer &&
        (!p->wanted->size || p->wanted->size == (unsigned)pg_dtypes[own].size))
        return pg_convert_scalar(number, own, value);
    return convert_number(p, number);
}

static int pack(const pg_packing *p, PyObject *object) {
    bool is_pointer = p->wanted->form == PG_POINTER_PARAMETER;
    bool is_cupys = p->rules == PG_CUPYS_RULES;
    int status;
    if (pg_is_array(object) || pg_is_allocation(object))
        return pack_memory(p, object);
    if (is_cupys && pg_is_number(object)) {
        status = pack_cupys_number(p, object);
    } else if (PyArray_IsScalar(object, Number) || PyArray_IsScalar(object, Bool)) {
        status = pack_numpy_scalar(p, object);
    } else if (pg_is_number(object)) {
        status = convert_number(p, object);
    } else if (object == Py_None && (is_pointer || (is_cupys && p->wanted->size <= 8))) {
        return 0;
    } else if (PyBytes_Check(object)) {
        if (is_pointer)
            return refuse(p, PyExc_TypeError, "must be device memory; upload host data with %s",
                          is_cupys ? "cupy.asarray()"
                                   : "to_gpu(), or wrap it in driver.In, Out or InOut");
        *p->bytes = PyBytes_AS_STRING(object);
        return check_size(p, object, (size_t)PyBytes_GET_SIZE(object));
    } else {
        return NEEDS_PYTHON;
    }
    uint64_t address = p->packed->value.words[0];
    if (status == 0 && is_pointer && address && address < LOWEST_ADDRESS)
        return refuse(p, PyExc_TypeError, "must be device memory, not the number %R", object);
    return status;
}

static PyObject *descr_or_none(int dtype) {
    return dtype == PG_UNKNOWN ? Py_None : (PyObject *)pg_descrs[dtype];
}

int pg_pack_argument(const pg_packing *p, PyObject *object) {
    *p->packed = (pg_kernel_argument){0};
    *p->bytes = &p->packed->value;
    int status;
    while ((status = pack(p, object)) == NEEDS_PYTHON) {
        pg_array *mask = mask_behind(p, object);
        PyObject *next = mask ? Py_NewRef(mask)
                              : PG_CALL_PYTHON(launch_arguments, convert, "OOiOO", object,
                                               pg_device_object(p->context), (int)p->wanted->form,
                                               descr_or_none(p->wanted->dtype),
                                               descr_or_none(p->wanted->element));
        bool is_stuck = next == object;
        Py_XSETREF(p->packed->replacement, next);
        if (!(object = next))
            return -1;
        if (is_stuck)
            return refuse(p, PyExc_TypeError, "cannot be of type %s", Py_TYPE(object)->tp_name);
    }
    return status;
}

static int parse_parameter(PyObject *fields, pg_kernel_parameter *to) {
    const char *label;
    PyObject *dtype, *element;
    int form, is_reference;
    if (!PyArg_ParseTuple(fields, "sIiOOpppp", &label, &to->size, &form, &dtype, &element,
                          &to->is_const, &to->may_write, &is_reference, &to->is_vector))
        return -1;
    to->form = (pg_parameter_form)form;
    snprintf(to->label, sizeof to->label, "%s", label);
    to->dtype = dtype == Py_None ? PG_UNKNOWN : pg_parse_dtype(dtype, PG_BOOL);
    to->element = element == Py_None ? PG_UNKNOWN : pg_parse_dtype(element, PG_BOOL);
    return PyErr_Occurred() ? -1 : 0;
}

PyObject *pg_new_kernel_signature(PyObject *parameters) {
    Py_ssize_t count = parameters ? PyTuple_GET_SIZE(parameters) : 0;
    if (count > PG_MAX_KERNEL_PARAMETERS)
        return PyErr_Format(PyExc_ValueError, "a kernel cannot have %zd parameters", count);
    PyObject *bytes =
        PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(sizeof(pg_kernel_signature) +
                                                     (size_t)count * sizeof(pg_kernel_parameter)));
    if (!bytes)
        return NULL;
    pg_kernel_signature *made = (pg_kernel_signature *)PyBytes_AS_STRING(bytes);
    *made = (pg_kernel_signature){parameters ? (int)count : PG_UNKNOWN};
    for (Py_ssize_t i = 0; bytes && i < count; i++)
        if (parse_parameter(PyTuple_GET_ITEM(parameters, i), &made->parameters[i]) < 0)
            Py_CLEAR(bytes);
    return bytes;
}
