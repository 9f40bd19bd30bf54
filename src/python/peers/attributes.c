/* Assigning to the attributes of a peer's array. pygpu/_peers/assigning.py decides what layout the
 * assignments so far add up to, and this file puts the array on its memory in that layout.
 *
 * An array's view always lies in its storage. So while the layout does not fit the memory, the
 * array is on storage that refuses every use, and the memory waits in its __dict__. Deferred work,
 * views and allocations each have a view of their own, which no assignment changes. */
#include "python/driver/driver.h"
#include "python/peers/peers.h"

/* Assignable: a descriptor that calls Python to set. It gets what is in the array's __dict__ under
 * its name, and otherwise what the attribute that it replaces gives. */
typedef struct {
    PyObject_HEAD
    PyObject *name, *inherited, *setter;
} assignable;

static PyObject *assignable_get(assignable *self, PyObject *object, PyObject *type) {
    if (!object)
        return Py_NewRef(self);
    PyObject *own = pg_is_array(object) ? ((pg_array *)object)->attributes : NULL;
    PyObject *assigned = own ? PyDict_GetItem(own, self->name) : NULL;
    return assigned ? Py_NewRef(assigned)
                    : Py_TYPE(self->inherited)->tp_descr_get(self->inherited, object, type);
}

/* To delete one is to assign None. */
static int assignable_set(assignable *self, PyObject *object, PyObject *value) {
    return pg_status_of(PyObject_CallFunctionObjArgs(self->setter, object, self->name,
                                                     value ? value : Py_None, NULL));
}

static PyObject *assignable_doc(PyObject *self, void *Py_UNUSED(closure)) {
    return PyObject_GetAttrString(((assignable *)self)->inherited, "__doc__");
}

static PyObject *assignable_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(kwargs)) {
    PyObject *name, *inherited, *setter;
    if (!PyArg_ParseTuple(args, "UOO:Assignable", &name, &inherited, &setter))
        return NULL;
    if (!Py_TYPE(inherited)->tp_descr_get)
        return PyErr_Format(PyExc_TypeError, "%R is not a descriptor", inherited);
    assignable *self = (assignable *)type->tp_alloc(type, 0);
    if (self) {
        self->name = Py_NewRef(name);
        self->inherited = Py_NewRef(inherited);
        self->setter = Py_NewRef(setter);
    }
    return (PyObject *)self;
}

static void assignable_dealloc(assignable *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_DECREF(self->name);
    Py_DECREF(self->inherited);
    Py_DECREF(self->setter);
    type->tp_free(self);
    Py_DECREF(type);
}

/* The functions below make models: new arrays with no base, which are on the memory in the wanted
 * layout, whether or not that fits. */

typedef struct {
    PyArray_Descr *descr;
    pg_view view; /* with no storage */
} layout;

static pg_array *model_on(pg_array *sharer, int64_t offset, const layout *wanted) {
    pg_array *model = pg_array_detached_alias(sharer);
    if (!model)
        return NULL;
    pg_view_copy(&model->view, &wanted->view);
    model->view.storage = sharer->view.storage;
    model->view.offset = offset;
    pg_array_set_descr(model, wanted->descr);
    return model;
}

/* An address in our own memory joins that storage, which keeps it alive and knows its end. Any
 * other is taken on trust, as by the constructor. */
static pg_array *model_at(pg_context *context, pg_address address, PyObject *owner,
                          const layout *wanted) {
    const pg_view *view = &wanted->view;
    if (!address && pg_view_size(view))
        return pg_array_refusing(context, wanted->descr, view, PG_NO_MEMORY_YET);
    pg_array *model = pg_array_wrap(context, wanted->descr, view->rank, view->shape, view->strides,
                                    address, owner);
    if (!model)
        return NULL;
    Py_CLEAR(model->base);
    pg_lock(context);
    pg_storage *ours = pg_storage_holding(context, address);
    if (ours) {
        pg_storage_release(model->view.storage);
        model->view.storage = ours;
        model->view.offset = (int64_t)(address - ours->address);
    }
    pg_unlock(context);
    return model;
}

/* Someone else's memory has a known end if it came as an array, and none if as an address. */
static bool came_as_address(PyObject *owner) {
    while (owner && PyTuple_CheckExact(owner) && PyTuple_GET_SIZE(owner) == 2)
        owner = PyTuple_GET_ITEM(owner, 1); /* after the constructor's `base` */
    return !owner || PyNumber_Check(owner);
}

/* Takes a model or NULL. If it does not fit, it may be on a part of some larger memory, or have
 * been moved to the end of one allocation and so to the start of the next. */
static pg_array *widened(pg_array *model, const layout *wanted) {
    const pg_storage *storage = model ? model->view.storage : NULL;
    if (!model || !storage->escaped || storage->freed || pg_lies_in_storage(&model->view) ||
        (!storage->block && !came_as_address(model->owner)))
        return model;
    pg_array *other =
        model_at(storage->context, pg_view_address(&model->view), model->owner, wanted);
    if (other && storage->block && !other->view.storage->block) { /* past the end of ours */
        Py_DECREF(other);
        return model;
    }
    if (other)
        other->readonly = model->readonly;
    Py_DECREF(model);
    return other;
}

static pg_array *model_for(pg_array *array, PyObject *memory, const layout *wanted) {
    pg_context *context = pg_context_of(array);
    if (memory == Py_None)
        return model_at(context, 0, NULL, wanted);
    if (pg_is_allocation(memory)) {
        const pg_allocation *place = (pg_allocation *)memory;
        if (place->array->view.storage->is_refusal)
            return model_at(context, 0, NULL, wanted);
        pg_array *model = model_on(place->array, place->offset, wanted);
        if (model && !Py_IS_TYPE(memory, pg_allocation_type)) /* such as a pool's block */
            Py_XSETREF(model->owner, Py_NewRef(memory));
        return widened(model, wanted);
    }
    PyObject *number = PyNumber_Long(memory);
    pg_address address = number ? PyLong_AsSize_t(number) : 0;
    Py_XDECREF(number);
    if (PyErr_Occurred())
        return NULL;
    /* An address in the array's present memory needs that memory's owner, and no search. */
    const pg_storage *present = array->view.storage;
    bool is_number = pg_is_number(memory);
    if (is_number && present->escaped && !present->freed &&
        address - present->address < present->size)
        return widened(model_on(array, (int64_t)(address - present->address), wanted), wanted);
    return model_at(context, address, is_number ? NULL : memory, wanted);
}

static PyObject *describe_misfit(const pg_array *model) {
    const pg_view *view = &model->view;
    return PyUnicode_FromFormat(
        "shape %s with strides %s and dtype %S does not fit the array's memory, which has %lld "
        "bytes from gpudata on; assign a layout that fits, or a larger gpudata",
        pg_format_shape(view->rank, view->shape).text,
        pg_format_shape(view->rank, view->strides).text, model->descr,
        (long long)view->storage->size - view->offset);
}

/* Replaces the model by one that refuses every use. Returns the memory that it was on. */
static PyObject *set_aside(pg_array **model, PyObject *objection) {
    PyObject *message = objection ? Py_NewRef(objection) : describe_misfit(*model);
    const char *text = message ? PyUnicode_AsUTF8(message) : NULL;
    pg_array *refusing =
        text ? pg_array_refusing(pg_context_of(*model), (*model)->descr, &(*model)->view, text)
             : NULL;
    Py_XDECREF(message);
    if (!refusing)
        return NULL;
    (*model)->view.rank = 1; /* so that it lies in its storage, as every array does */
    (*model)->view.shape[0] = 0;
    (*model)->mask = PG_NO_MASK;
    PyObject *memory = pg_allocation_of(*model);
    Py_SETREF(*model, refusing);
    return memory;
}

/* Takes the reference to the model. */
static void move_to(pg_array *array, pg_array *model) {
    bool stays = model->view.storage == array->view.storage;
    PyObject *base = array->base;
    /* A base that only stood for the old memory goes with it. One from the program stays. */
    if (base && (stays || (base != array->owner && !pg_is_allocation(base))))
        model->base = Py_NewRef(base);
    Py_XSETREF(model->allocator, Py_XNewRef(array->allocator));
    model->began_as_fortran = pg_resolve_order(model, 'A') == 'F' &&
                              (array->began_as_fortran || pg_resolve_order(array, 'A') != 'F');
    model->readonly |= stays && array->readonly;
    if (model->descr != array->descr)
        pg_array_declare(array, NULL);
    array->mask = model->mask;
    array->is_scalar = array->gives_way = false;
    array->copies_part &= stays;
    Py_CLEAR(array->source);
    pg_array_become(array, model);
}

static int parse_layout(PyObject *shape, PyObject *dtype, PyObject *strides, layout *wanted) {
    pg_view *view = &wanted->view;
    if (pg_parse_shape(shape, &view->rank, view->shape) < 0 ||
        !(wanted->descr = pg_parse_descr(dtype, NULL)))
        return -1;
    view->itemsize = (int)wanted->descr->elsize;
    if (pg_view_check_size(view) < 0)
        return pg_raise();
    if (!PyUnicode_Check(strides))
        return pg_parse_strides(strides, view);
    char order = 'C';
    int axes[PG_MAX_RANK];
    if (pg_parse_order(strides, "CF", &order) < 0)
        return -1;
    pg_fixed_order(view->rank, order, axes);
    pg_view_set_strides(view, axes);
    return 0;
}

static PyObject *lay_out(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "lay_out", 5, 6, {"array", "memory", "shape", "dtype", "strides", "objection"}};
    PyObject *given[6], *waiting = NULL;
    pg_array *array, *model = NULL;
    layout wanted = {0};
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(array = pg_expect_array(given[0], "array")) ||
        parse_layout(given[2], given[3], given[4], &wanted) < 0 ||
        !(model = model_for(array, given[1], &wanted)))
        goto done;
    /* A place that was moved within a pool's block does not hold the block, so the array must. */
    bool keeps_owner = !model->owner && array->owner && model->view.storage == array->view.storage;
    if (keeps_owner)
        model->owner = Py_NewRef(array->owner);
    bool can_be_used = !given[5] && pg_lies_in_storage(&model->view);
    waiting = can_be_used || model->view.storage->is_refusal ? Py_NewRef(Py_None)
                                                             : set_aside(&model, given[5]);
    if (waiting && waiting != Py_None && pg_is_allocation(given[1]) && !keeps_owner)
        Py_SETREF(waiting, Py_NewRef(given[1]));
    if (waiting) {
        move_to(array, model);
        model = NULL;
    }
done:
    Py_XDECREF(model);
    Py_XDECREF(wanted.descr);
    return waiting;
}

static PyObject *get_gpudata(PyObject *self, void *Py_UNUSED(closure)) {
    return pg_lasting_allocation_of((pg_array *)self);
}

PyGetSetDef pg_peer_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {"gpudata", get_gpudata, NULL,
     "The first element's place, for kernels and copies. int() of it is the address.", NULL},
    {0},
};

int pg_peer_attributes_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("lay_out", lay_out,
                  "lay_out(array, memory, shape, dtype, strides, objection=None)\n--\n\n"
                  "Put an array on memory; `strides` may be 'C' or 'F'. Returns None, or that "
                  "memory if the array cannot be used, as it does not fit or for the objection."),
        {0},
    };
    static PyGetSetDef properties[] = {{"__doc__", assignable_doc, NULL, NULL, NULL}, {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, assignable_new},       {Py_tp_dealloc, assignable_dealloc},
        {Py_tp_descr_get, assignable_get}, {Py_tp_descr_set, assignable_set},
        {Py_tp_getset, properties},        {0},
    };
    static PyType_Spec spec = {"pygpu._core.Assignable", sizeof(assignable), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return pg_add_type(module, &spec) ? PyModule_AddFunctions(module, functions) : -1;
}
