/* The methods and attributes of a peer's arrays that mean something else than NumPy's.
 * A call that the peer would refuse, such as ravel("F"), keeps NumPy's meaning. */
#include "python/peers/peers.h"

#define OVERRIDES(X)                                                                               \
    X(reshape)                                                                                     \
    X(ravel) X(view) X(copy) X(any) X(all) X(get) X(get_async) X(set) X(set_async) X(__dlpack__)

#define X(name) static PyObject *plain_##name;
OVERRIDES(X)
#undef X
static PyObject *plain_real, *plain_imag, *plain_transposed;

static bool relabels(PyObject *self) {
    const pg_peer_rules *rules = pg_rules_of(self);
    return rules && rules->relabels_memory;
}

/* Calls a method on the memory of a contiguous array, as one axis. */
static PyObject *call_on_memory(PyObject *method, PyObject *self, PG_FASTCALL) {
    const pg_view *view = &((pg_array *)self)->view;
    if (!pg_view_is_contiguous(view, 'C') && !pg_view_is_contiguous(view, 'F'))
        return pg_call_descriptor(method, self, PG_ARGUMENTS);
    pg_array *memory = pg_array_alias((pg_array *)self);
    if (!memory)
        return NULL;
    memory->view.rank = 1;
    memory->view.shape[0] = pg_view_size(view);
    memory->view.strides[0] = view->itemsize;
    PyObject *result = pg_call_descriptor(method, (PyObject *)memory, PG_ARGUMENTS);
    Py_DECREF(memory);
    return result;
}

static PyObject *reshaped(PyObject *method, PyObject *self, bool relabels_it, char order,
                          PG_FASTCALL) {
    const pg_array *array = (pg_array *)self;
    /* NumPy's scalars are never changed through a view, but a peer's 0-d arrays are. */
    bool differs = array->is_scalar || (relabels_it && !pg_view_is_contiguous(&array->view, order));
    PyObject *result = (differs ? call_on_memory : pg_call_descriptor)(method, self, PG_ARGUMENTS);
    if (result && result != self && order == 'F')
        ((pg_array *)result)->began_as_fortran = true;
    return pg_adopt_elements(pg_rules_of(self), result, self);
}

static PyObject *peer_reshape(PyObject *self, PG_FASTCALL) {
    char order = 'C';
    if (pg_parse_order(pg_argument((int)nargs, "order", PG_ARGUMENTS), "CFA", &order) < 0)
        return NULL;
    bool is_peers_call = order != 'A' && !pg_argument((int)nargs, "copy", PG_ARGUMENTS);
    return reshaped(plain_reshape, self, is_peers_call && relabels(self), order, PG_ARGUMENTS);
}

static PyObject *peer_ravel(PyObject *self, PG_FASTCALL) {
    return reshaped(plain_ravel, self, !nargs && !kwnames && relabels(self), 'C', PG_ARGUMENTS);
}

static void swap_with_last_axis(pg_view *view, int axis) {
    int64_t extent = view->shape[axis], stride = view->strides[axis];
    view->shape[axis] = view->shape[view->rank - 1];
    view->strides[axis] = view->strides[view->rank - 1];
    view->shape[view->rank - 1] = extent;
    view->strides[view->rank - 1] = stride;
}

/* Another item size changes the first contiguous axis, where NumPy changes the last axis. */
static PyObject *peer_view(PyObject *self, PG_FASTCALL) {
    const pg_view *view = &((pg_array *)self)->view;
    int axis = 0;
    while (axis < view->rank - 1 && view->strides[axis] != view->itemsize)
        axis++;
    pg_array *result;
    if (axis >= view->rank - 1) {
        result = (pg_array *)pg_call_descriptor(plain_view, self, PG_ARGUMENTS);
    } else if ((result = pg_array_alias((pg_array *)self))) {
        swap_with_last_axis(&result->view, axis);
        Py_SETREF(result,
                  (pg_array *)pg_call_descriptor(plain_view, (PyObject *)result, PG_ARGUMENTS));
        if (result)
            swap_with_last_axis(&result->view, axis);
    }
    bool asks_for_plain = pg_argument(0, "dtype", PG_ARGUMENTS) == (PyObject *)pg_array_type ||
                          pg_argument(1, "type", PG_ARGUMENTS) == (PyObject *)pg_array_type;
    return pg_adopt(asks_for_plain ? NULL : pg_rules_of(self), (PyObject *)result);
}

/* A copy keeps the layout, which raw kernels count on. */
static PyObject *peer_copy(PyObject *self, PG_FASTCALL) {
    pg_array *array = (pg_array *)self;
    PyObject *order = pg_argument(0, "order", PG_ARGUMENTS);
    bool differs = !(order && PyUnicode_Check(order)) &&
                   !pg_view_is_contiguous(&array->view, 'C') && pg_view_is_dense(&array->view);
    PyObject *result = differs ? (PyObject *)pg_array_astype(array, array->descr, 'K')
                               : pg_call_descriptor(plain_copy, self, PG_ARGUMENTS);
    return pg_adopt_elements(pg_rules_of(self), result, self);
}

static PyObject *test_all_elements(PyObject *method, PyObject *self, PG_FASTCALL) {
    const pg_peer_rules *rules = pg_rules_of(self);
    PyObject *numbers = pg_numbers_of((pg_array *)self);
    PyObject *result = numbers ? pg_call_descriptor(method, numbers, PG_ARGUMENTS) : NULL;
    Py_XDECREF(numbers);
    bool is_new_truth =
        result && Py_REFCNT(result) == 1 && pg_is_array(result) && !((pg_array *)result)->view.rank;
    return rules && rules->mask_descr && is_new_truth
               ? pg_adopt_as_mask(rules, result, rules->mask_descr)
               : pg_adopt(rules, result);
}

static PyObject *peer_any(PyObject *self, PG_FASTCALL) {
    return test_all_elements(plain_any, self, PG_ARGUMENTS);
}

static PyObject *peer_all(PyObject *self, PG_FASTCALL) {
    return test_all_elements(plain_all, self, PG_ARGUMENTS);
}

/* The host array comes by name, first, or after a stream or a queue. */
static PyObject *transfer(PyObject *method, bool takes_memory, PyObject *self, PG_FASTCALL) {
    int position = nargs && (args[0] == Py_None || pg_is_stream(args[0]));
    PyObject *host = takes_memory ? pg_argument(position, "ary", PG_ARGUMENTS) : NULL;
    if (host && pg_refuse_mixed_copy((pg_array *)self, host) < 0)
        return NULL;
    return pg_call_descriptor(method, self, PG_ARGUMENTS);
}

#define TRANSFER(name, takes_memory)                                                               \
    static PyObject *peer_##name(PyObject *self, PG_FASTCALL) {                                    \
        return transfer(plain_##name, takes_memory, self, PG_ARGUMENTS);                           \
    }
TRANSFER(get, true)
TRANSFER(get_async, true)
TRANSFER(set, relabels(self))
TRANSFER(set_async, relabels(self))
#undef TRANSFER

/* The consumer keeps this memory, even if the array is given other. */
static PyObject *peer___dlpack__(PyObject *self, PG_FASTCALL) {
    PyObject *alias = (PyObject *)pg_array_alias((pg_array *)self);
    PyObject *capsule = alias ? pg_call_descriptor(plain___dlpack__, alias, PG_ARGUMENTS) : NULL;
    Py_XDECREF(alias);
    return capsule;
}

static PyObject *get_transposed(PyObject *self, void *Py_UNUSED(closure)) {
    return pg_adopt(pg_rules_of(self),
                    Py_TYPE(plain_transposed)->tp_descr_get(plain_transposed, self, NULL));
}

/* The closure points to GPUArray's attribute. Only the real part of a real array is no copy. */
static PyObject *get_part(PyObject *self, void *plain) {
    PyObject *attribute = *(PyObject **)plain;
    pg_array *part = (pg_array *)Py_TYPE(attribute)->tp_descr_get(attribute, self, NULL);
    if (!part || (PyObject *)part == self)
        return (PyObject *)part;
    Py_SETREF(part, pg_array_astype(part, part->descr, 'K'));
    if (part) {
        part->is_scalar = ((pg_array *)self)->is_scalar;
        part->copies_part = true;
    }
    return pg_adopt(pg_rules_of(self), (PyObject *)part);
}

static int set_part(PyObject *self, PyObject *value, void *plain) {
    PyObject *attribute = *(PyObject **)plain;
    return Py_TYPE(attribute)->tp_descr_set(attribute, self, value);
}

/* Takes the reference to the override, and keeps GPUArray's own in *plain. */
static int override(PyTypeObject *type, const char *name, PyObject *descriptor, PyObject **plain) {
    int status = descriptor && (*plain = PyObject_GetAttrString((PyObject *)pg_array_type, name))
                     ? PyObject_SetAttrString((PyObject *)type, name, descriptor)
                     : -1;
    Py_XDECREF(descriptor);
    return status;
}

int pg_add_peer_overrides(PyTypeObject *type) {
#define X(name) {PG_METHOD(#name, peer_##name, NULL), &plain_##name},
    static struct {
        PyMethodDef definition;
        PyObject **plain;
    } methods[] = {OVERRIDES(X)};
#undef X
    static PyGetSetDef attributes[] = {
        {"T", get_transposed, NULL, "A view with the axes reversed.", (void *)&plain_transposed},
        {"real", get_part, set_part, "A copy of the real parts; a real array itself.",
         (void *)&plain_real},
        {"imag", get_part, set_part, "A copy of the imaginary parts.", (void *)&plain_imag},
    };
    for (size_t i = 0; i < PG_COUNT(methods); i++) {
        PyMethodDef *method = &methods[i].definition;
        if (override(type, method->ml_name, PyDescr_NewMethod(type, method), methods[i].plain) < 0)
            return -1;
        method->ml_doc = ((PyMethodDescrObject *)*methods[i].plain)->d_method->ml_doc;
    }
    for (size_t i = 0; i < PG_COUNT(attributes); i++)
        if (override(type, attributes[i].name, PyDescr_NewGetSet(type, &attributes[i]),
                     (PyObject **)attributes[i].closure) < 0)
            return -1;
    return 0;
}
