/* DeviceAllocation: what mem_alloc and GPUArray.gpudata give. It acts as the integer address, but
 * only turning it into one makes the memory escape. */
#include "python/driver/driver.h"

PyTypeObject *pg_allocation_type;

static pg_storage *storage_of(PyObject *self) {
    return ((pg_allocation *)self)->array->view.storage;
}

static int64_t offset_of(PyObject *self) { return ((pg_allocation *)self)->offset; }

static PyObject *place_in(PyTypeObject *type, pg_array *array, int64_t offset) {
    pg_allocation *self = (pg_allocation *)type->tp_alloc(type, 0);
    if (self) {
        self->array = (pg_array *)Py_NewRef(array);
        self->offset = offset;
    }
    return (PyObject *)self;
}

PyObject *pg_allocation_of(pg_array *array) {
    PyObject *base = array->base;
    if (base && pg_is_allocation(base) && storage_of(base) == array->view.storage &&
        offset_of(base) == array->view.offset)
        return Py_NewRef(base);
    if (!(array = pg_array_to_address(array)))
        return NULL;
    PyObject *place = place_in(pg_allocation_type, array, array->view.offset);
    Py_DECREF(array);
    return place;
}

static int fill_with_ones(pg_storage *storage) {
    pg_context *context = storage->context;
    if (pg_gate(storage, PG_WRITE, &context->default_stream) < 0)
        return -1;
    return PG_BLOCKING(context, fill, storage->address, 0xff, 1, storage->size, NULL);
}

int pg_poison(pg_array *array) {
    pg_storage *storage = array->view.storage;
    if (!storage->context->debug || !storage->size || array->view.dtype == PG_BOOL)
        return 0;
    return PG_LOCKED(storage->context, fill_with_ones(storage));
}

pg_pointer pg_pointer_into(PyObject *object) {
    if (pg_is_array(object)) {
        const pg_view *view = &((pg_array *)object)->view;
        return (pg_pointer){view->storage->context, view->storage, view->offset,
                            pg_view_bytes(view)};
    }
    pg_storage *storage = storage_of(object);
    size_t offset = (size_t)offset_of(object); /* an empty view's may lie anywhere */
    return (pg_pointer){storage->context, storage, offset_of(object),
                        offset < storage->size ? storage->size - offset : 0};
}

int pg_parse_pointer(PyObject *object, const char *parameter, pg_pointer *pointer) {
    if (pg_is_array(object) && !pg_view_is_dense(&((pg_array *)object)->view)) {
        PyErr_Format(PyExc_ValueError, "%s is not contiguous; use get(), set() or assignment",
                     parameter);
        return -1;
    }
    if (pg_is_array(object) || pg_is_allocation(object)) {
        *pointer = pg_pointer_into(object);
        return 0;
    }
    if (PyArray_Check(object) || !PyIndex_Check(object)) {
        PyErr_Format(PyExc_TypeError,
                     "%s must be device memory (an allocation, a GPUArray or an address), not %s",
                     parameter, Py_TYPE(object)->tp_name);
        return -1;
    }
    Py_ssize_t address = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    if (address == -1 && PyErr_Occurred())
        return -1;
    *pointer = (pg_pointer){pg_current_context(), NULL, address, address > 0 ? SIZE_MAX : 0};
    return pointer->context ? 0 : -1;
}

static PyObject *allocation_new(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    Py_ssize_t size;
    pg_context *context;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "n:mem_alloc", (char *[]){"bytes", NULL}, &size))
        return NULL;
    if (size < 0)
        return pg_fail(PG_LOGIC_ERROR, "cannot allocate %zd bytes", size), pg_raise(), NULL;
    if (!(context = pg_current_context()))
        return NULL;
    pg_array *bytes = pg_array_new_bytes(context, size);
    PyObject *self = bytes && pg_poison(bytes) == 0 ? place_in(type, bytes, 0) : NULL;
    Py_XDECREF(bytes);
    return self;
}

static int traverse(pg_allocation *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->array);
    return 0;
}

static void dealloc(pg_allocation *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    PyObject_ClearWeakRefs((PyObject *)self);
    Py_XDECREF(self->array);
    type->tp_free(self);
    Py_DECREF(type);
}

static int free_whole(pg_storage *storage, int64_t offset) {
    if (storage->freed)
        return pg_fail(PG_LOGIC_ERROR, "free() was called twice on one allocation");
    if (offset)
        return pg_fail(PG_LOGIC_ERROR, "this points into the middle of an allocation; call free() "
                                       "on the allocation itself");
    return pg_storage_free(storage);
}

static PyObject *free_now(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    pg_storage *storage = storage_of(self);
    if (PG_ALLOCATING(storage->context, free_whole(storage, offset_of(self))) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *to_address(PyObject *self) {
    pg_storage *storage = storage_of(self);
    if (PG_ALLOCATING(storage->context, pg_gate_escape(storage)) < 0)
        return NULL;
    return PyLong_FromSize_t(storage->address + (pg_address)offset_of(self));
}

/* Applies an operator of int to the addresses. */
static PyObject *on_addresses(binaryfunc operation, PyObject *left, PyObject *right) {
    if (!PyIndex_Check(left) || !PyIndex_Check(right))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *a = PyNumber_Index(left), *b = a ? PyNumber_Index(right) : NULL;
    PyObject *result = b ? operation(a, b) : NULL;
    Py_XDECREF(a);
    Py_XDECREF(b);
    return result;
}

static PyObject *moved(PyObject *self, PyObject *distance, int sign) {
    if (!PyIndex_Check(distance))
        Py_RETURN_NOTIMPLEMENTED;
    Py_ssize_t bytes = PyNumber_AsSsize_t(distance, NULL); /* clipped */
    if (bytes == -1 && PyErr_Occurred())
        return NULL;
    size_t offset = (size_t)offset_of(self) + (size_t)sign * (size_t)bytes;
    if (offset > storage_of(self)->size) /* no longer a place in this storage */
        return on_addresses(sign > 0 ? PyNumber_Add : PyNumber_Subtract, self, distance);
    return place_in(pg_allocation_type, ((pg_allocation *)self)->array, (int64_t)offset);
}

static PyObject *add(PyObject *left, PyObject *right) {
    return pg_is_allocation(left) ? moved(left, right, 1) : moved(right, left, 1);
}

static PyObject *subtract(PyObject *left, PyObject *right) {
    if (!pg_is_allocation(right))
        return moved(left, right, -1);
    if (pg_is_allocation(left) && storage_of(left) == storage_of(right))
        return PyLong_FromLongLong(offset_of(left) - offset_of(right));
    return on_addresses(PyNumber_Subtract, left, right);
}

static PyObject *modulo(PyObject *a, PyObject *b) { return on_addresses(PyNumber_Remainder, a, b); }

static PyObject *mask(PyObject *a, PyObject *b) { return on_addresses(PyNumber_And, a, b); }

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    if (pg_is_allocation(other) && (operation == Py_EQ || operation == Py_NE)) {
        pg_storage *own = storage_of(self), *others = storage_of(other);
        if (own != others && !(own->escaped && others->escaped))
            return PyBool_FromLong(operation == Py_NE);
    }
    PyObject *difference = subtract(self, other);
    if (difference && pg_is_allocation(difference))
        Py_SETREF(difference, to_address(difference));
    if (difference && difference != Py_NotImplemented)
        Py_SETREF(difference, PyObject_RichCompare(difference, Py_False, operation));
    return difference;
}

/* Equal to its address, so it must hash as that does. */
static Py_hash_t hash(PyObject *self) {
    PyObject *address = to_address(self);
    Py_hash_t value = address ? PyObject_Hash(address) : -1;
    Py_XDECREF(address);
    return value;
}

static PyObject *format(PyObject *self, PyObject *specification) {
    if (PyUnicode_Check(specification) && !PyUnicode_GET_LENGTH(specification))
        return PyObject_Str(self);
    PyObject *address = to_address(self);
    if (address)
        Py_SETREF(address, PyObject_Format(address, specification));
    return address;
}

static PyObject *repr(PyObject *self) {
    if (storage_of(self)->freed)
        return PyUnicode_FromString("<DeviceAllocation, freed>");
    return PyUnicode_FromFormat("<DeviceAllocation of %zu bytes>", pg_pointer_into(self).room);
}

PG_METHOD_IN_PYTHON(addresses, as_buffer)

static PyObject *whole(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return Py_BuildValue("NLO", place_in(pg_allocation_type, ((pg_allocation *)self)->array, 0),
                         (long long)offset_of(self), pg_device_object(storage_of(self)->context));
}

static PyObject *place_of(PyObject *Py_UNUSED(module), PyObject *object) {
    pg_array *array = pg_expect_array(object, "a");
    return array ? pg_allocation_of(array) : NULL;
}

static PyObject *get_nbytes(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSize_t(pg_pointer_into(self).room);
}

bool pg_is_complex_part(const pg_array *array) {
    const pg_view *view = &array->view;
    if (!array->base || !pg_is_array(array->base) || pg_view_is_dense(view))
        return false;
    pg_dtype whole = ((pg_array *)array->base)->view.dtype;
    bool is_part = pg_is_complex(whole) && pg_real_dtype(whole) == view->dtype;
    for (int axis = 0; axis < view->rank; axis++)
        is_part &= view->strides[axis] % pg_dtypes[whole].size == 0;
    return is_part;
}

/* No address would mean what a PyCUDA program expects of a complex part. The view itself does as
 * a kernel's argument, and is refused wherever an address is needed. */
static PyObject *get_gpudata(PyObject *self, void *Py_UNUSED(closure)) {
    pg_array *array = (pg_array *)self;
    return pg_is_complex_part(array) ? Py_NewRef(self) : pg_allocation_of(array);
}

static int refuse_gpudata(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(value),
                          void *Py_UNUSED(closure)) {
    PyErr_SetString(PyExc_AttributeError, "an array keeps its memory for life; make another with "
                                          "GPUArray(shape, dtype, gpudata=...)");
    return -1;
}

int pg_allocation_init(PyObject *module) {
    static PyMethodDef methods[] = {
        {"free", free_now, METH_NOARGS,
         "free($self)\n--\n\nRelease the memory now. Any later use of it raises."},
        PG_METHOD("as_buffer", as_buffer,
                  "as_buffer($self, size, offset=0)\n--\n\n"
                  "A buffer at the device address, for libraries such as MPI."),
        {"_whole", whole, METH_NOARGS,
         "_whole($self)\n--\n\nThe start of its memory, its offset from there, and the device."},
        {"__format__", format, METH_O, "__format__($self, format_spec, /)\n--\n\n"},
        {0},
    };
    static PyGetSetDef properties[] = {
        {"nbytes", get_nbytes, NULL, "The bytes from here to the end of the allocation.", NULL},
        {0},
    };
    static PyGetSetDef array_properties[] = {
        {"gpudata", get_gpudata, refuse_gpudata,
         "The first element's place, for kernels and copies. int() of it is the address.", NULL},
        {0},
    };
    static PyMethodDef functions[] = {
        {"place_of", place_of, METH_O,
         "place_of(a, /)\n--\n\nThe place of the first element, whatever the strides."},
        {0},
    };
    static PyMemberDef members[] = {PG_WEAK_REFERENCES(pg_allocation), {0}};
    static PyType_Slot slots[] = {
        {Py_tp_doc, "DeviceAllocation(bytes)\n--\n\nDevice memory, usable as its address."},
        {Py_tp_new, allocation_new},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_repr, repr},
        {Py_tp_hash, hash},
        {Py_tp_richcompare, compare},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {Py_nb_int, to_address},
        {Py_nb_index, to_address},
        {Py_nb_add, add},
        {Py_nb_subtract, subtract},
        {Py_nb_remainder, modulo},
        {Py_nb_and, mask},
        {0},
    };
    pg_allocation_type = pg_add_type(
        module,
        &(PyType_Spec){"pygpu.driver.DeviceAllocation", sizeof(pg_allocation), 0,
                       Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots});
    if (!pg_allocation_type || pg_array_add_properties(array_properties) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
