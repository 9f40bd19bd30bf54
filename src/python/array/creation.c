/* New arrays: empty, zeros, ones, full, their _like forms, and GPUArray's constructor. */
#include "python/array/array.h"

#include "python/driver/driver.h"

static pg_array *filled(pg_array *array, PyObject *value) {
    if (array && (value ? pg_assign(array, value) : pg_poison(array)) < 0)
        Py_CLEAR(array);
    return array;
}

/* Zero is all bytes, a struct's padding included. */
static pg_array *zeroed(pg_array *array) {
    if (!array || array->view.dtype != PG_OPAQUE)
        return filled(array, Py_False);
    PyObject *zero = PyArray_Zeros(0, NULL, (PyArray_Descr *)Py_NewRef(array->descr), 0);
    if (!zero || pg_assign(array, zero) < 0)
        Py_CLEAR(array);
    Py_XDECREF(zero);
    return array;
}

static pg_array *unset(pg_array *array) { return filled(array, NULL); }

static pg_array *with_ones(pg_array *array) { return filled(array, Py_True); }

/* A program that asks for a shape expects to hear at once if there is no room. So `empty` takes its
 * block, while a fill, which may never need one, fails only if it is larger than the pool can be.
 */
static bool needs_block_now(const char *function, pg_storage *storage) {
    return storage->promise &&
           (strcmp(function, "empty") == 0 || storage->size > pg_pool_capacity(storage->context)) &&
           pg_is_users_call(function);
}

static pg_array *create(const char *function, PyObject *shape, PyObject *dtype, PyObject *order,
                        PyObject *device) {
    int rank, axes[PG_MAX_RANK];
    int64_t extents[PG_MAX_RANK];
    char letter = 'C';
    pg_context *context;
    PyArray_Descr *descr, *foreign;
    if (pg_parse_shape(shape, &rank, extents) < 0 || pg_parse_order(order, "CF", &letter) < 0 ||
        !(context = pg_parse_device(device)) ||
        !(descr = pg_parse_descr_and_order(dtype, pg_descrs[PG_FLOAT64], &foreign)))
        return NULL;
    pg_fixed_order(rank, letter, axes);
    pg_array *array = pg_array_new(context, descr, rank, extents, axes);
    if (array && needs_block_now(function, array->view.storage) && pg_array_store(array) < 0)
        Py_CLEAR(array);
    if (array) {
        array->began_as_fortran = letter == 'F';
        pg_array_declare(array, foreign);
    }
    Py_XDECREF(foreign);
    Py_DECREF(descr);
    return array;
}

/* An array with a prototype's dtype and layout. That of a NumPy array has memory for one element
 * only, so that no data is uploaded for it. */
static pg_array *model_of(PyObject *prototype) {
    PyArrayObject *host = (PyArrayObject *)prototype;
    if (!PyArray_CheckExact(prototype) || !PyArray_ISNOTSWAPPED(host) || !PyArray_ISNUMBER(host) ||
        PyArray_NDIM(host) > PG_MAX_RANK)
        return pg_as_array_to_read(prototype, NULL);
    int dtype = pg_dtype_of(PyArray_DESCR(host));
    pg_context *context = dtype < 0 ? NULL : pg_current_context();
    pg_array *model = context ? pg_array_new(context, pg_descrs[dtype], 0, NULL, NULL) : NULL;
    if (!model)
        return NULL;
    model->view.rank = PyArray_NDIM(host);
    for (int axis = 0; axis < model->view.rank; axis++) {
        model->view.shape[axis] = PyArray_DIM(host, axis);
        model->view.strides[axis] = PyArray_STRIDE(host, axis);
    }
    model->began_as_fortran = PyArray_ISFORTRAN(host);
    return model;
}

/* `options` are dtype, order, subok, shape and device. */
static pg_array *create_like(PyObject *prototype, PyObject *const *options) {
    char order = 'K';
    pg_array *like = model_of(prototype), *array = NULL;
    PyArray_Descr *foreign = NULL,
                  *descr =
                      like ? pg_parse_descr_and_order(options[0], like->descr, &foreign) : NULL;
    if (!descr || pg_parse_order(options[1], "CFAK", &order) < 0)
        goto done;
    const pg_view *view = &like->view;
    int rank = view->rank, axes[PG_MAX_RANK];
    int64_t shape[PG_MAX_RANK];
    memcpy(shape, view->shape, (size_t)rank * sizeof *shape);
    pg_context *context = options[4] ? pg_parse_device(options[4]) : pg_context_of(like);
    if (!context || (options[3] && pg_parse_shape(options[3], &rank, shape) < 0))
        goto done;
    if (order == 'K' && rank == view->rank)
        pg_common_order(&view, 1, rank, axes);
    else
        pg_fixed_order(rank, pg_resolve_order(like, order), axes);
    if (!(array = pg_array_new(context, descr, rank, shape, axes)))
        goto done;
    array->began_as_fortran = like->began_as_fortran || order == 'F';
    if (options[0])
        pg_array_declare(array, foreign);
    else
        pg_array_inherit_byte_order(array, pg_is_array(prototype) ? (pg_array *)prototype : like);
done:
    Py_XDECREF(foreign);
    Py_XDECREF(descr);
    Py_XDECREF(like);
    return array;
}

#define CREATOR(name, fill)                                                                        \
    static pg_array *name(PyObject *Py_UNUSED(module), PG_FASTCALL) {                              \
        static const pg_signature signature = {                                                    \
            #name, 1, 3, {"shape", "dtype", "order", "device", "like"}};                           \
        PyObject *given[5];                                                                        \
        if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)                                         \
            return NULL;                                                                           \
        return fill(create(#name, given[0], given[1], given[2], given[3]));                        \
    }                                                                                              \
    static pg_array *name##_like(PyObject *Py_UNUSED(module), PG_FASTCALL) {                       \
        static const pg_signature signature = {                                                    \
            #name "_like", 1, 5, {"a", "dtype", "order", "subok", "shape", "device"}};             \
        PyObject *given[6];                                                                        \
        if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)                                         \
            return NULL;                                                                           \
        return fill(create_like(given[0], given + 1));                                             \
    }
CREATOR(empty, unset)
CREATOR(zeros, zeroed)
CREATOR(ones, with_ones)
#undef CREATOR

static pg_array *full(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "full", 2, 4, {"shape", "fill_value", "dtype", "order", "device", "like"}};
    PyObject *given[6];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    PyObject *value = given[1];
    PyObject *dtype = given[2]             ? Py_NewRef(given[2])
                      : pg_is_array(value) ? Py_NewRef(((pg_array *)value)->descr)
                                           : (PyObject *)PyArray_DescrFromObject(value, NULL);
    pg_array *array =
        dtype ? filled(create("full", given[0], dtype, given[3], given[4]), value) : NULL;
    Py_XDECREF(dtype);
    return array;
}

static pg_array *full_like(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "full_like", 2, 6, {"a", "fill_value", "dtype", "order", "subok", "shape", "device"}};
    PyObject *given[7];
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0)
        return NULL;
    return filled(create_like(given[0], given + 2), given[1]);
}

PyObject *pg_lasting_allocation_of(pg_array *array) {
    PyObject *place = pg_allocation_of(array);
    pg_allocation *allocation = (pg_allocation *)place;
    /* An allocation finds its storage through an array, which then must be one that keeps it. */
    if (place && allocation->array == array && pg_is_assignable(Py_TYPE(array))) {
        pg_array *alias = pg_array_detached_alias(array);
        if (alias)
            Py_SETREF(allocation->array, alias);
        else
            Py_CLEAR(place);
    }
    return place;
}

/* An array that shares an allocation's storage, with its first element `skipped` bytes in. */
static pg_array *share(PyObject *owner, int64_t skipped, pg_view *layout, PyArray_Descr *descr) {
    pg_allocation *allocation = (pg_allocation *)owner;
    layout->storage = allocation->array->view.storage;
    layout->offset = allocation->offset + skipped;
    if (!pg_lies_in_storage(layout))
        return (pg_array *)PyErr_Format(
            PyExc_ValueError, "an array of shape %s and dtype %S does not fit in %R",
            pg_format_shape(layout->rank, layout->shape).text, descr, owner);
    pg_array *array = pg_array_alias(allocation->array);
    if (array) {
        pg_view_copy(&array->view, layout);
        pg_array_set_descr(array, descr);
        Py_SETREF(array->base, Py_NewRef(owner));
        if (!Py_IS_TYPE(owner, pg_allocation_type)) /* such as a pool's block */
            Py_XSETREF(array->owner, Py_NewRef(owner));
    }
    return array;
}

/* An array on memory that the caller brings, as an address or through an allocator. */
static pg_array *create_on(PyObject *shape, PyObject *dtype, PyObject *order, PyObject *strides,
                           PyObject *allocator, PyObject *memory, bool may_come_later) {
    pg_view layout;
    int axes[PG_MAX_RANK];
    char letter = 'C';
    pg_array *array = NULL;
    PyObject *owner = NULL, *address = NULL;
    pg_context *context = pg_current_context();
    PyArray_Descr *descr = context ? pg_parse_descr(dtype, pg_descrs[PG_FLOAT64]) : NULL;
    if (!descr || pg_parse_shape(shape, &layout.rank, layout.shape) < 0 ||
        pg_parse_order(order, "CF", &letter) < 0)
        goto done;
    layout.itemsize = (int)descr->elsize;
    if (pg_view_check_size(&layout) < 0) {
        pg_raise();
        goto done;
    }
    pg_fixed_order(layout.rank, letter, axes);
    pg_view_set_strides(&layout, axes);
    if (strides && pg_parse_strides(strides, &layout) < 0)
        goto done;
    int64_t low = 0, high = 0;
    if (!memory && pg_view_size(&layout))
        pg_view_bounds(&layout, &low, &high);
    if (!memory && !allocator) {
        if ((array = pg_array_new_bytes(context, high - low))) {
            layout.storage = array->view.storage;
            layout.offset = -low;
            pg_view_copy(&array->view, &layout);
            pg_array_set_descr(array, descr);
        }
        array = filled(array, NULL);
        goto done;
    }
    /* Allocators refuse zero bytes. */
    owner = memory ? Py_NewRef(memory)
                   : PyObject_CallFunction(allocator, "L", (long long)(high ? high - low : 1));
    if (owner && pg_is_array(owner) && pg_is_complex_part((pg_array *)owner)) {
        PyErr_SetString(PyExc_ValueError, "the .real or .imag of a complex array is a strided "
                                          "view; take the gpudata of a copy() of it");
        goto done;
    }
    if (owner && pg_is_array(owner))
        Py_SETREF(owner, pg_lasting_allocation_of((pg_array *)owner));
    if (owner && pg_is_allocation(owner)) {
        array = share(owner, -low, &layout, descr);
        goto done;
    }
    size_t start = owner && (address = PyNumber_Long(owner)) ? PyLong_AsSize_t(address) : 0;
    if (PyErr_Occurred())
        goto done;
    if (start || !pg_view_size(&layout))
        array = pg_array_wrap(context, descr, layout.rank, layout.shape, layout.strides,
                              start - (size_t)low, owner);
    else if (may_come_later)
        array = pg_array_refusing(context, descr, &layout, PG_NO_MEMORY_YET);
    else
        PyErr_SetString(PyExc_ValueError, "an array with elements cannot be at address 0");
done:
    Py_XDECREF(address);
    Py_XDECREF(owner);
    Py_XDECREF(descr);
    return array;
}

static PyObject *unless_none(PyObject *object) { return object == Py_None ? NULL : object; }

static pg_array *construct(const PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"shape",   "dtype",   "allocator", "base",
                            "gpudata", "strides", "order",     NULL};
    PyObject *shape, *dtype = NULL, *allocator = NULL, *base = NULL, *memory = NULL;
    PyObject *strides = NULL, *order = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OOOOOO:GPUArray", names, &shape, &dtype,
                                     &allocator, &base, &memory, &strides, &order))
        return NULL;
    pg_array *array =
        create_on(shape, unless_none(dtype), unless_none(order), unless_none(strides),
                  unless_none(allocator), unless_none(memory), pg_is_assignable(type));
    if (array) {
        Py_XSETREF(array->allocator, Py_XNewRef(unless_none(allocator)));
        array->began_as_fortran = pg_resolve_order(array, 'A') == 'F';
    }
    if (!array || !unless_none(base) || !(array->base || array->view.storage->is_refusal))
        return array;
    Py_XSETREF(array->base, Py_NewRef(base));
    if (array->owner) { /* either may be what keeps the memory alive */
        Py_SETREF(array->owner, PyTuple_Pack(2, base, array->owner));
        if (!array->owner)
            Py_CLEAR(array);
    }
    return array;
}

static void swap(PyObject **a, PyObject **b) {
    PyObject *first = *a;
    *a = *b;
    *b = first;
}

/* The model leaves with what the array had, so no finalizer sees the array half changed. */
void pg_array_become(pg_array *array, pg_array *model) {
    pg_storage *earlier = array->view.storage;
    pg_context *context = pg_context_of(earlier ? array : model);
    pg_lock(context); /* another thread may be recording this view, without the GIL */
    pg_view_copy(&array->view, &model->view);
    pg_unlock(context);
    model->view.storage = earlier;
    array->moves += earlier != array->view.storage;
    swap((PyObject **)&array->descr, (PyObject **)&model->descr);
    swap(&array->allocator, &model->allocator);
    swap(&array->base, &model->base);
    swap(&array->owner, &model->owner);
    array->readonly = model->readonly;
    array->began_as_fortran = model->began_as_fortran;
    Py_DECREF(model);
}

/* A subclass gives the arguments to __new__, as for numpy.ndarray, or to __init__, as in PyCUDA. */
PyObject *pg_array_new_from_arguments(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    bool awaits_init =
        type->tp_new == pg_array_type->tp_new && type->tp_init != pg_array_type->tp_init;
    pg_context *context = pg_current_context();
    if (!context)
        return NULL;
    pg_array *array = awaits_init
                          ? pg_array_new(context, pg_descrs[PG_FLOAT64], 1, &(int64_t){0}, NULL)
                          : construct(type, args, kwargs);
    if (!array || type == pg_array_type)
        return (PyObject *)array;
    if (pg_has_array_layout(type)) {
        pg_array_set_type(array, type);
        return (PyObject *)array;
    }
    pg_array *instance = (pg_array *)type->tp_alloc(type, 0);
    if (!instance) {
        Py_DECREF(array);
        return NULL;
    }
    instance->awaits_init = awaits_init;
    pg_array_become(instance, array);
    return (PyObject *)instance;
}

int pg_array_init_from_arguments(pg_array *self, PyObject *args, PyObject *kwargs) {
    if (!self->awaits_init)
        return 0;
    pg_array *array = construct(Py_TYPE(self), args, kwargs);
    if (!array)
        return -1;
    self->awaits_init = false;
    pg_array_become(self, array);
    return 0;
}

#define SHAPED "dtype=None, order='C', *, device=None, like=None)\n--\n\n"
#define LIKE "dtype=None, order='K', subok=True, shape=None, *, device=None)\n--\n\n"

int pg_creation_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("empty", empty, "empty(shape, " SHAPED "A new array, not initialised."),
        PG_METHOD("zeros", zeros, "zeros(shape, " SHAPED "A new array of zeros."),
        PG_METHOD("ones", ones, "ones(shape, " SHAPED "A new array of ones."),
        PG_METHOD("full", full, "full(shape, fill_value, " SHAPED "A new array of one value."),
        PG_METHOD("empty_like", empty_like, "empty_like(a, " LIKE "Like a, not initialised."),
        PG_METHOD("zeros_like", zeros_like, "zeros_like(a, " LIKE "Zeros, laid out like a."),
        PG_METHOD("ones_like", ones_like, "ones_like(a, " LIKE "Ones, laid out like a."),
        PG_METHOD("full_like", full_like,
                  "full_like(a, fill_value, " LIKE "One value, laid out like a."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
