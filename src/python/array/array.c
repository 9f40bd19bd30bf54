/* The GPUArray type: its life cycle and plain attributes. Other files add the methods. */
#include "python/array/array.h"

#include "engine/storing.h"

#include "python/compute/compute.h"

enum { MAX_SPARE_ARRAYS = 1024, MAX_SLOTS = 96 };

PyTypeObject *pg_array_type;
static pg_array *spare_arrays[MAX_SPARE_ARRAYS];
static int spare_count;

/* The caller gives it storage. */
static inline pg_array *blank_array(PyArray_Descr *descr) {
    pg_array *array =
        spare_count
            ? (pg_array *)PyObject_Init((PyObject *)spare_arrays[--spare_count], pg_array_type)
            : PyObject_GC_New(pg_array, pg_array_type);
    if (!array)
        return NULL;
    array->descr = (PyArray_Descr *)Py_NewRef(descr);
    array->base = array->allocator = array->weak_references = array->source = NULL;
    array->owner = array->attributes = array->host_origin = NULL;
    array->declared = NULL;
    array->moves = 0;
    array->byte_order = 0;
    array->began_as_fortran = array->copies_part = false;
    array->readonly = array->awaits_init = array->is_scalar = array->gives_way = false;
    array->mask = PG_NO_MASK;
    array->view.storage = NULL;
    PyObject_GC_Track(array);
    return array;
}

static void drop_handle(pg_storage *storage) {
    /* At exit, a daemon thread may have been stopped while it held the lock. */
    if (storage && pg_storage_drop_handle(storage) && Py_IsInitialized()) {
        pg_context *context = storage->context;
        pg_lock(context);
        pg_storage_die(storage);
        pg_unlock(context);
    }
}

/* A base, an owner or an allocator may be the user's object, and refer back to the array. There is
 * no tp_clear: such a cycle is broken in that object, and the array keeps its memory to the end. */
static int traverse(pg_array *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->base);
    Py_VISIT(self->owner);
    Py_VISIT(self->attributes);
    Py_VISIT(self->allocator);
    return 0;
}

static void dealloc(pg_array *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    if (self->weak_references)
        PyObject_ClearWeakRefs((PyObject *)self);
    drop_handle(self->view.storage);
    Py_XDECREF(self->descr);
    Py_XDECREF(self->base);
    /* Few arrays have any of these, so one test does for all. */
    if ((uintptr_t)self->owner | (uintptr_t)self->attributes | (uintptr_t)self->allocator |
        (uintptr_t)self->source | (uintptr_t)self->host_origin | (uintptr_t)self->declared) {
        Py_XDECREF(self->owner);
        Py_XDECREF(self->attributes);
        Py_XDECREF(self->allocator);
        Py_XDECREF(self->source);
        Py_XDECREF(self->host_origin);
        Py_XDECREF(self->declared);
    }
    if (pg_has_array_layout(type) && spare_count < MAX_SPARE_ARRAYS)
        spare_arrays[spare_count++] = self;
    else
        type->tp_free(self);
    Py_DECREF(type);
}

static inline void note_dtype(pg_array *array) {
    array->view.dtype = (pg_dtype)pg_dtype_of(array->descr);
    array->view.itemsize = (int)array->descr->elsize;
}

void pg_array_set_descr(pg_array *array, PyArray_Descr *descr) {
    if (descr != array->descr) {
        array->mask = PG_NO_MASK;
        Py_CLEAR(array->declared);
    }
    Py_SETREF(array->descr, (PyArray_Descr *)Py_NewRef(descr));
    note_dtype(array);
}

static inline pg_array *shaped_array(PyArray_Descr *descr, int rank, const int64_t *shape) {
    pg_array *array = blank_array(descr);
    if (!array)
        return NULL;
    note_dtype(array);
    array->view.rank = rank;
    for (int axis = 0; axis < rank; axis++)
        array->view.shape[axis] = shape[axis];
    return array;
}

pg_array *pg_array_new(pg_context *context, PyArray_Descr *descr, int rank, const int64_t *shape,
                       const int *axes) {
    pg_array *array = shaped_array(descr, rank, shape);
    if (array && PG_ALLOCATING(context, pg_view_allocate(&array->view, context, axes)) < 0)
        Py_CLEAR(array);
    if (array && array->view.storage->promise)
        pg_note_origin(array->view.storage, pg_users_line());
    return array;
}

pg_array *pg_array_computed(pg_context *context, PyArray_Descr *descr, int rank,
                            const int64_t *shape, const int *axes, pg_operation operation,
                            const pg_input *inputs) {
    pg_array *array = shaped_array(descr, rank, shape);
    if (!array)
        return NULL;
    pg_view *view = &array->view;
    /* One turn of the lock does both steps, unless a promise must first get its origin. */
    int status = PG_ALLOCATING(
        context, !view->storage && pg_view_allocate(view, context, axes) < 0 ? -1
                 : view->storage->promise                                    ? 1
                                          : pg_record(operation, inputs, view->dtype, view));
    if (status > 0) {
        pg_note_origin(view->storage, pg_users_line());
        status = PG_ALLOCATING(context, pg_record(operation, inputs, view->dtype, view));
    }
    if (status < 0)
        Py_CLEAR(array);
    return array;
}

pg_array *pg_array_new_bytes(pg_context *context, int64_t size) {
    pg_array *array = shaped_array(pg_descrs[PG_UINT8], 1, &size);
    if (!array)
        return NULL;
    pg_view *view = &array->view;
    view->offset = 0;
    view->strides[0] = 1;
    if (PG_ALLOCATING(context, (view->storage = pg_storage_new(context, (size_t)size)) ? 0 : -1))
        Py_CLEAR(array);
    return array;
}

int pg_array_store(const pg_array *array) {
    pg_storage *storage = array->view.storage;
    pg_context *context = storage->context;
    return storage->promise
               ? PG_ALLOCATING(context, pg_gate(storage, PG_READ, &context->default_stream))
               : 0;
}

char pg_resolve_order(const pg_array *array, char order) {
    if (order != 'A')
        return order;
    const pg_view *view = &array->view;
    return pg_view_is_contiguous(view, 'F') && !pg_view_is_contiguous(view, 'C') ? 'F' : 'C';
}

void pg_axis_order(const pg_array *array, char order, int *axes) {
    const pg_view *view = &array->view;
    if (order == 'K')
        pg_common_order(&view, 1, view->rank, axes);
    else
        pg_fixed_order(view->rank, pg_resolve_order(array, order), axes);
}

pg_array *pg_array_new_like(const pg_array *like, PyArray_Descr *descr, char order) {
    const pg_view *view = &like->view;
    int axes[PG_MAX_RANK];
    pg_axis_order(like, order, axes);
    pg_array *array = pg_array_new(pg_context_of(like), descr, view->rank, view->shape, axes);
    if (array)
        array->began_as_fortran = like->began_as_fortran || order == 'F';
    return array;
}

pg_array *pg_array_new_rearranged(const pg_array *source, const pg_array *like, char order) {
    pg_array *array = pg_array_new_like(like, source->descr, order);
    if (array && array->view.rank) /* NumPy's scalars are always in the machine's order */
        pg_array_inherit_byte_order(array, source);
    return array;
}

pg_array *pg_array_view(pg_array *parent, const pg_view *part) {
    pg_array *array = blank_array(parent->descr);
    if (!array)
        return NULL;
    pg_view_copy(&array->view, part);
    pg_storage_retain(array->view.storage);
    array->base = Py_NewRef(pg_array_root(parent));
    if ((uintptr_t)parent->owner | (uintptr_t)parent->allocator) {
        array->owner = Py_XNewRef(parent->owner);
        array->allocator = Py_XNewRef(parent->allocator);
    }
    array->readonly = parent->readonly;
    array->mask = parent->mask;
    array->began_as_fortran = parent->began_as_fortran;
    pg_array_inherit_byte_order(array, parent);
    return array;
}

pg_array *pg_array_detached_alias(pg_array *array) {
    pg_array *alias = pg_array_alias(array);
    if (alias)
        Py_CLEAR(alias->base);
    return alias;
}

/* Sets the offset at which the elements start at their storage's first byte. Returns their span. */
static size_t fit_storage_to(pg_view *view) {
    int64_t low = 0, high = 0;
    if (pg_view_size(view))
        pg_view_bounds(view, &low, &high);
    view->offset = -low;
    return (size_t)(high - low);
}

pg_array *pg_array_refusing(pg_context *context, PyArray_Descr *descr, const pg_view *layout,
                            const char *message) {
    pg_array *array = shaped_array(descr, layout->rank, layout->shape);
    if (!array)
        return NULL;
    pg_view *view = &array->view;
    memcpy(view->strides, layout->strides, (size_t)layout->rank * sizeof *view->strides);
    size_t size = fit_storage_to(view);
    if (PG_LOCKED(context, (view->storage = pg_storage_refusing(context, size, message)) ? 0 : -1))
        Py_CLEAR(array);
    return array;
}

pg_array *pg_array_wrap(pg_context *context, PyArray_Descr *descr, int rank, const int64_t *shape,
                        const int64_t *strides, pg_address address, PyObject *owner) {
    pg_array *array = shaped_array(descr, rank, shape);
    if (!array)
        return NULL;
    pg_view *view = &array->view;
    if (strides)
        memcpy(view->strides, strides, (size_t)rank * sizeof *strides);
    else
        pg_view_set_strides(view, NULL);
    size_t size = fit_storage_to(view);
    array->base = Py_XNewRef(owner);
    array->owner = Py_XNewRef(owner);
    pg_address start = address - (pg_address)view->offset;
    if (PG_LOCKED(context, (view->storage = pg_storage_wrap(context, start, size)) ? 0 : -1))
        Py_CLEAR(array);
    return array;
}

bool pg_lies_in_storage(const pg_view *view) {
    if (!pg_view_size(view))
        return true;
    int64_t low, high;
    pg_view_bounds(view, &low, &high);
    return view->offset >= -low && view->offset <= (int64_t)view->storage->size - high;
}

static int check_host_origin(const pg_array *array) {
    bool is_view = array->base && pg_is_array(array->base);
    PyObject *origin = (is_view ? (pg_array *)array->base : array)->host_origin;
    if (!origin)
        return 0;
    PyObject *host = origin == Py_True ? Py_NewRef(origin) : PyObject_CallNoArgs(origin);
    if (host && host != Py_None)
        PyErr_SetString(PyExc_ValueError,
                        "this array is an upload of host memory that NumPy would only have viewed, "
                        "so a write would not reach that memory; write to it with NumPy, or start "
                        "from a device copy made by array()");
    Py_XDECREF(host);
    return host == Py_None ? 0 : -1;
}

int pg_array_claim(pg_array *array) {
    if (array->readonly) {
        PyErr_SetString(PyExc_ValueError, "the destination is read-only; write to a copy() of it");
        return -1;
    }
    return array->source && pg_element_become_view(array) < 0 ? -1 : check_host_origin(array);
}

pg_array *pg_expect_array(PyObject *object, const char *parameter) {
    if (pg_is_array(object))
        return (pg_array *)object;
    PyErr_Format(PyExc_TypeError, "%s must be a GPUArray, not %s; upload data with to_gpu()",
                 parameter, Py_TYPE(object)->tp_name);
    return NULL;
}

pg_array *pg_expect_numbers(PyObject *object, const char *parameter) {
    pg_array *array = pg_expect_array(object, parameter);
    return array && pg_refuse_structs(array) == 0 ? array : NULL;
}

static int add_descriptor(const char *name, PyObject *descriptor) {
    int status =
        descriptor ? PyObject_SetAttrString((PyObject *)pg_array_type, name, descriptor) : -1;
    Py_XDECREF(descriptor);
    return status;
}

int pg_array_add_methods(PyMethodDef *method) {
    for (; method->ml_name; method++)
        if (add_descriptor(method->ml_name, PyDescr_NewMethod(pg_array_type, method)) < 0)
            return -1;
    return 0;
}

int pg_array_add_properties(PyGetSetDef *property) {
    for (; property->name; property++)
        if (add_descriptor(property->name, PyDescr_NewGetSet(pg_array_type, property)) < 0)
            return -1;
    return 0;
}

#define GETTER(name, expression)                                                                   \
    static PyObject *get_##name(PyObject *object, void *Py_UNUSED(closure)) {                      \
        pg_array *self = (pg_array *)object;                                                       \
        return expression;                                                                         \
    }
GETTER(strides, pg_tuple_of(self->view.strides, self->view.rank))
GETTER(dtype, Py_NewRef(self->declared ? self->declared : self->descr))
GETTER(ndim, PyLong_FromLong(self->view.rank))
GETTER(size, PyLong_FromLongLong(pg_view_size(&self->view)))
GETTER(itemsize, PyLong_FromLong(self->view.itemsize))
GETTER(nbytes, PyLong_FromSize_t(pg_view_bytes(&self->view)))
GETTER(base, Py_NewRef(self->base ? self->base : Py_None))
GETTER(device, Py_NewRef(pg_device_object(pg_context_of(self))))
GETTER(address, PyLong_FromSize_t(pg_view_address(&self->view)))
GETTER(storage_id, PyLong_FromVoidPtr(self->view.storage))
GETTER(is_promised, PyBool_FromLong(self->view.storage->promise != NULL))
GETTER(is_c_contiguous, PyBool_FromLong(pg_view_is_contiguous(&self->view, 'C')))
GETTER(is_f_contiguous, PyBool_FromLong(pg_view_is_contiguous(&self->view, 'F')))
#undef GETTER

static PyObject *get_ptr(PyObject *object, void *Py_UNUSED(closure)) {
    pg_array *array = pg_array_to_address((pg_array *)object);
    PyObject *address =
        !array || PG_ALLOCATING(pg_context_of(array), pg_gate_escape(array->view.storage)) < 0
            ? NULL
            : PyLong_FromSize_t(pg_view_address(&array->view));
    Py_XDECREF(array);
    return address;
}

static PyObject *store(PyObject *self, PyObject *Py_UNUSED(ignored)) {
    return pg_array_store((pg_array *)self) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *expect(pg_array *self, PyObject *Py_UNUSED(ignored)) {
    pg_lock(pg_context_of(self));
    pg_expect_unless_vast(self->view.storage);
    pg_unlock(pg_context_of(self));
    Py_RETURN_NONE;
}

static Py_ssize_t length(pg_array *self) {
    if (self->view.rank)
        return self->view.shape[0];
    if (self->is_scalar && PyDataType_HASFIELDS(self->descr)) /* a record */
        return PyTuple_GET_SIZE(PyDataType_NAMES(self->descr));
    PyErr_SetString(PyExc_TypeError, "len() of unsized object");
    return -1;
}

static PyGetSetDef properties[] = {
    {"strides", get_strides, NULL, "The bytes from one element to the next on each axis.", NULL},
    {"dtype", get_dtype, NULL, "The NumPy dtype of the elements.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"size", get_size, NULL, "The number of elements.", NULL},
    {"itemsize", get_itemsize, NULL, "The bytes in one element.", NULL},
    {"nbytes", get_nbytes, NULL, "The bytes in all elements.", NULL},
    {"base", get_base, NULL, "The object whose memory this array views, or None.", NULL},
    {"device", get_device, NULL, "The device that holds the array.", NULL},
    {"ptr", get_ptr, NULL, "The device address. Taking it ends fusion for this memory.", NULL},
    {"_address", get_address, NULL, "For layouts only; it counts from 0 while promised.", NULL},
    {"_storage_id", get_storage_id, NULL, "The same for all views of one storage.", NULL},
    {"_is_promised", get_is_promised, NULL, "Whether the storage has no memory yet.", NULL},
    {"_is_c_contiguous", get_is_c_contiguous, NULL, NULL, NULL},
    {"_is_f_contiguous", get_is_f_contiguous, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"_store", store, METH_NOARGS, "_store($self)\n--\n\nGive a promised value its memory."},
    {"_expect", (PyCFunction)expect, METH_NOARGS,
     "_expect($self)\n--\n\nHave the next flush store it, unless it is vast."},
    {0},
};

static PyMemberDef members[] = {
    PG_WEAK_REFERENCES(pg_array),
    {"_allocator", T_OBJECT, offsetof(pg_array, allocator), 0, NULL},
    {"_readonly", T_BOOL, offsetof(pg_array, readonly), 0, NULL},
    {"_host_origin", T_OBJECT, offsetof(pg_array, host_origin), 0, NULL},
    {"_byte_order", T_UBYTE, offsetof(pg_array, byte_order), 0, NULL},
    {"_gives_way", T_BOOL, offsetof(pg_array, gives_way), 0, NULL},
    {"_is_scalar", T_BOOL, offsetof(pg_array, is_scalar), 0, NULL},
    {0},
};

int pg_array_init(PyObject *module) {
    static const PyType_Slot own_slots[] = {
        {Py_tp_doc, "GPUArray(shape, dtype=None, allocator=None, base=None, gpudata=None, "
                    "strides=None, order='C')\n--\n\n"
                    "An N-dimensional array in device memory that behaves like numpy.ndarray."},
        {Py_tp_new, pg_array_new_from_arguments},
        {Py_tp_init, pg_array_init_from_arguments},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_getset, properties},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_iter, pg_array_iterate},
        {Py_mp_length, length},
        {Py_mp_subscript, pg_array_subscript},
        {Py_mp_ass_subscript, pg_array_assign_subscript},
        {Py_sq_length, length},
        {Py_sq_item, pg_array_item},
        {Py_bf_getbuffer, pg_array_get_buffer},
        {Py_bf_releasebuffer, pg_array_release_buffer},
        {0},
    };
    const PyType_Slot *lists[] = {own_slots, pg_operator_slots, pg_matmul_slots, pg_scalar_slots};
    PyType_Slot slots[MAX_SLOTS] = {{0}}, *next = slots;
    for (size_t i = 0; i < PG_COUNT(lists); i++)
        for (const PyType_Slot *slot = lists[i]; slot->slot; slot++)
            *next++ = *slot;
    pg_array_type = pg_add_type(
        module,
        &(PyType_Spec){"pygpu.GPUArray", sizeof(pg_array), 0,
                       Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots});
    return pg_array_type ? 0 : -1;
}
