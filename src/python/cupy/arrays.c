/* CuPyArray, the base of pygpu.cupy.ndarray: indexing, and the members that are too hot for the
 * wrappers of _peers/cupy/arrays.py. */
#include "python/array/keys.h"
#include "python/cupy/cupy.h"

enum { MAX_SLOTS = 48 };

PyTypeObject *pg_cupy_type;
static PyObject *plain_transposed, *plain_real, *plain_imag, *plain_astype, *plain_fill,
    *plain_to_numpy;

/* An element is a view, as any other result of a key without arrays. */
static PyObject *subscript(PyObject *self, PyObject *key) {
    pg_array *array = (pg_array *)self, *view;
    pg_view part;
    if (pg_key_apply_if_plain(&part, &array->view, key))
        return (PyObject *)pg_as_cupys(pg_array_view(array, &part));
    if (!pg_is_array(key) && array->view.dtype != PG_OPAQUE &&
        pg_array_basic_view(array, key, &view))
        return (PyObject *)pg_as_cupys(view);
    return pg_cupy_adopt(pg_array_subscript(array, key), PG_IN_C_ORDER, NULL, 0);
}

static PyObject *item(PyObject *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *result = key ? subscript(self, key) : NULL;
    Py_XDECREF(key);
    return result;
}

static pg_array *saturated(pg_array *floats, PyArray_Descr *descr) {
    pg_array *integers = pg_array_new_like(floats, descr, 'K');
    if (integers && pg_saturate_into(integers, floats) < 0)
        Py_CLEAR(integers);
    return integers;
}

static int assign_subscript(pg_array *self, PyObject *key, PyObject *value) {
    if (!value || !pg_cast_saturates(value, self->view.dtype))
        return pg_array_assign_subscript(self, key, value);
    pg_array *integers = saturated((pg_array *)value, self->descr);
    int status = integers ? pg_array_assign_subscript(self, key, (PyObject *)integers) : -1;
    Py_XDECREF(integers);
    return status;
}

static PyObject *iterate(PyObject *self) {
    return ((pg_array *)self)->view.rank ? PG_CALL_PYTHON(arguments, iterate_rows, "(O)", self)
                                         : pg_array_iterate((pg_array *)self);
}

static PyObject *astype(PyObject *self, PG_FASTCALL) {
    /* The usual call records one operation. Any other has NumPy's cast replaced below. */
    if (nargs == 1 && !kwnames) {
        PyArray_Descr *foreign = NULL, *descr = pg_parse_descr_and_order(args[0], NULL, &foreign);
        pg_array *array = (pg_array *)self;
        if (!descr)
            return NULL;
        pg_array *result = pg_cast_saturates(self, (pg_dtype)pg_dtype_of(descr))
                               ? saturated(array, descr)
                               : pg_array_astype(array, descr, 'K');
        if (result)
            pg_array_declare(result, foreign);
        Py_XDECREF(foreign);
        Py_DECREF(descr);
        return (PyObject *)pg_as_cupys(result);
    }
    pg_array *result = (pg_array *)pg_call_descriptor(plain_astype, self, PG_ARGUMENTS);
    if (result && pg_cast_saturates(self, result->view.dtype) &&
        pg_saturate_into(result, (pg_array *)self) < 0)
        Py_CLEAR(result);
    return pg_cupy_adopt((PyObject *)result, PG_IN_ITS_ORDER, &self, 1);
}

static PyObject *fill(PyObject *self, PG_FASTCALL) {
    PyObject *filled = pg_call_descriptor(plain_fill, self, PG_ARGUMENTS);
    return pg_status_of(filled) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *get(PyObject *self, PG_FASTCALL) {
    pg_array *array = (pg_array *)self;
    return nargs || kwnames ? pg_call_with_self(PG_PYTHON(arrays, fetch), self, PG_ARGUMENTS)
                            : (PyObject *)pg_as_declared(pg_array_to_host(array, 'C'), array);
}

/* CuPy's programs count on this error to tell device arrays from host data. pygpu's own functions
 * still fetch the parameters that they need on the host. */
static int refuse_download(const pg_array *array) {
    if (pg_view_size(&array->view) <= 1 || !pg_is_users_call(""))
        return 0;
    PyErr_Format(PyExc_TypeError,
                 "Implicit conversion to a NumPy array is not allowed for CuPy's arrays, such as "
                 "this one of shape %s; fetch it with get() or cupy.asnumpy()",
                 pg_format_shape(array->view.rank, array->view.shape).text);
    return -1;
}

static PyObject *to_numpy(PyObject *self, PG_FASTCALL) {
    return refuse_download((pg_array *)self) < 0
               ? NULL
               : pg_call_descriptor(plain_to_numpy, self, PG_ARGUMENTS);
}

static int get_buffer(pg_array *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    return refuse_download(self) < 0 ? -1 : pg_array_get_buffer(self, view, flags);
}

/* The closure points to GPUArray's attribute. */
static PyObject *get_view(PyObject *self, void *plain) {
    PyObject *attribute = *(PyObject **)plain;
    PyObject *view = Py_TYPE(attribute)->tp_descr_get(attribute, self, NULL);
    return pg_cupy_adopt(view, PG_IN_ITS_ORDER, &self, 1);
}

static int set_view(PyObject *self, PyObject *value, void *plain) {
    PyObject *attribute = *(PyObject **)plain;
    return Py_TYPE(attribute)->tp_descr_set(attribute, self, value);
}

static PyObject *register_cupy(PyObject *Py_UNUSED(module), PyObject *cls) {
    PyTypeObject *type = (PyTypeObject *)cls;
    if (!PyType_Check(cls) || !PyType_IsSubtype(type, pg_array_type) || type->tp_dictoffset ||
        type->tp_basicsize != sizeof(pg_array))
        return PyErr_Format(PyExc_TypeError, "%R must be a CuPyArray with empty __slots__", cls);
    type->tp_dealloc = pg_array_type->tp_dealloc; /* Python's own has nothing to add, but time */
    pg_wrapping_type = pg_cupy_type = (PyTypeObject *)Py_NewRef(cls);
    Py_RETURN_NONE;
}

static bool find_plain(PyObject **member, const char *name) {
    return (*member = PyObject_GetAttrString((PyObject *)pg_array_type, name));
}

int pg_cupy_arrays_init(PyObject *module) {
    static PyMethodDef methods[] = {
        PG_METHOD("astype", astype, pg_astype_doc),
        PG_METHOD("fill", fill, "fill($self, value)\n--\n\nSet every element."),
        PG_METHOD("get", get,
                  "get($self, stream=None, order='C', out=None, blocking=True)\n--\n\n"
                  "A NumPy copy of the array, new or in `out`."),
        PG_METHOD("__array__", to_numpy,
                  "__array__($self, dtype=None, copy=None)\n--\n\nRefused, as in CuPy; use get()."),
        {0},
    };
    static PyGetSetDef attributes[] = {
        {"T", get_view, NULL, "A view with the axes reversed.", (void *)&plain_transposed},
        {"real", get_view, set_view, "A writable view of the real parts.", (void *)&plain_real},
        {"imag", get_view, set_view, "A writable view of the imaginary parts.",
         (void *)&plain_imag},
        {0},
    };
    static PyMethodDef functions[] = {
        {"register_cupy", register_cupy, METH_O,
         "register_cupy(cls, /)\n--\n\nName the subclass of CuPyArray that results take on."},
        {0},
    };
    PyType_Slot slots[MAX_SLOTS] = {
        {Py_tp_doc, "The base of arrays that follow CuPy's rules."},
        {Py_tp_base, pg_array_type},
        {Py_tp_dealloc, pg_array_type->tp_dealloc},
        {Py_tp_methods, methods},
        {Py_tp_getset, attributes},
        {Py_tp_iter, iterate},
        {Py_mp_subscript, subscript},
        {Py_mp_ass_subscript, assign_subscript},
        {Py_sq_item, item},
        {Py_bf_getbuffer, get_buffer},
        {Py_bf_releasebuffer, pg_array_release_buffer},
    };
    PyType_Slot *next = slots;
    while (next->slot)
        next++;
    for (const PyType_Slot *slot = pg_cupy_operator_slots; slot->slot; slot++)
        *next++ = *slot;
    PyType_Spec spec = {"pygpu._core.CuPyArray", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                        slots};
    bool done = find_plain(&plain_transposed, "T") && find_plain(&plain_real, "real") &&
                find_plain(&plain_imag, "imag") && find_plain(&plain_astype, "astype") &&
                find_plain(&plain_fill, "fill") && find_plain(&plain_to_numpy, "__array__") &&
                (pg_cupy_type = pg_add_type(module, &spec));
    return done ? PyModule_AddFunctions(module, functions) : -1;
}
