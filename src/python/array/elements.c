/* Elements, as in `pivot = a[i]`. Each is a copy, as in NumPy, and no read ever changes that.
 *
 * But programs also hand a[i] to fill(), to out= and to kernels, and mean the array. So an element
 * remembers its place, and pygpu/_base/elements.py passes such writes on to it. */
#include "python/array/array.h"

/* The copy goes on a tape, so it costs no launch unless something needs it in memory. */
static pg_array *copy_of(pg_array *array, const pg_view *place) {
    pg_context *context = pg_context_of(array);
    pg_input value = pg_array_input(place, place->dtype);
    if (place->dtype != PG_OPAQUE)
        return pg_array_computed(context, array->descr, 0, NULL, NULL, PG_OP_COPY, &value);
    pg_array *bytes = pg_array_new(context, array->descr, 0, NULL, NULL);
    if (bytes && PG_ALLOCATING(context, pg_record_copy(place, &bytes->view)) < 0)
        Py_CLEAR(bytes);
    return bytes;
}

pg_array *pg_element_from(pg_array *array, const pg_view *place) {
    pg_array *element = copy_of(array, place), *root = pg_array_root(array);
    if (!element)
        return NULL;
    element->is_scalar = true;
    element->readonly = array->readonly;
    element->began_as_fortran = array->began_as_fortran;
    if (root->source) /* an element's storage may change; keep no place in it */
        return element;
    element->source_offset = place->offset;
    element->moves = root->moves;
    if (!(element->source = PyWeakref_NewRef((PyObject *)root, NULL)))
        Py_CLEAR(element);
    return element;
}

/* A 0-d view of the element in its array, or None if it has no array any more. */
static PyObject *get_place(PyObject *object, void *Py_UNUSED(closure)) {
    pg_array *self = (pg_array *)object;
    PyObject *source = self->source ? PyObject_CallNoArgs(self->source) : Py_NewRef(Py_None);
    if (!source || source == Py_None)
        return source;
    if (((pg_array *)source)->moves != self->moves) { /* it was given other memory */
        Py_DECREF(source);
        Py_RETURN_NONE;
    }
    pg_array *place = pg_array_alias((pg_array *)source);
    Py_DECREF(source);
    if (place) {
        pg_array_set_descr(place, self->descr);
        pg_array_declare(place, NULL);
        place->view.rank = 0;
        place->view.offset = self->source_offset;
        place->readonly = self->readonly;
    }
    return (PyObject *)place;
}

int pg_element_become_view(pg_array *element) {
    PyObject *found = get_place((PyObject *)element, NULL);
    if (!found)
        return -1;
    Py_CLEAR(element->source);
    if (found != Py_None) {
        pg_array *place = (pg_array *)found;
        pg_storage *copy = element->view.storage;
        pg_lock(copy->context); /* another thread may be recording this view, without the GIL */
        element->view.storage = place->view.storage;
        element->view.offset = place->view.offset;
        place->view.storage = copy; /* freed with `place` below */
        pg_unlock(copy->context);
        Py_XSETREF(element->base, Py_NewRef(place->base));
        Py_XSETREF(element->owner, Py_XNewRef(place->owner));
    }
    Py_DECREF(found);
    return 0;
}

pg_array *pg_array_to_address(pg_array *array) {
    return (pg_array *)(array->source ? PG_CALL_PYTHON(elements, addressed, "(O)", array)
                                      : Py_NewRef(array));
}

int pg_watch_element(PyObject *element, PyObject **watched) {
    if (!*watched && !(*watched = PyList_New(0)))
        return -1;
    return pg_status_of(PG_CALL_PYTHON(elements, watch, "OO", element, *watched));
}

int pg_pass_on_writes(PyObject *watched) {
    return pg_status_of(PG_CALL_PYTHON(elements, pass_on_writes, "(O)", watched));
}

int pg_elements_init(PyObject *Py_UNUSED(module)) {
    static PyGetSetDef properties[] = {{"_place", get_place, NULL, NULL, NULL}, {0}};
    return pg_array_add_properties(properties);
}
