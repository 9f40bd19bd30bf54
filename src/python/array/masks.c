/* Masks that hold numbers, as the comparisons of PyCUDA and PyOpenCL give.
 *
 * The peer's operators and functions, kernels and get() see their numbers. Keys, and NumPy's and
 * pygpu's functions, see the bools that a plain array's comparison would have given. */
#include "python/array/array.h"

#include "python/compute/compute.h"

PyObject *pg_as_truth(PyObject *object) {
    if (!pg_mask_kind_of(object))
        return Py_NewRef(object);
    if (!pg_is_sure_mask(object) && pg_is_integer(((pg_array *)object)->view.dtype))
        return PyErr_Format(PyExc_TypeError,
                            "this array of %S is a sum of masks or a mask that was written to, so "
                            "it could be meant as truths or as numbers; say which, with "
                            "astype(bool) or astype(int)",
                            ((pg_array *)object)->descr);
    PyObject *numbers =
        pg_mask_kind_of(object) == PG_MASK_ODD
            ? pg_call_ufunc(PG_OP_BITWISE_AND, (PyObject *[]){object, Py_True}, NULL)
            : Py_NewRef(object);
    if (numbers)
        Py_SETREF(numbers, pg_call_ufunc(PG_OP_NOT_EQUAL, (PyObject *[]){numbers, Py_False}, NULL));
    return numbers;
}

PyObject *pg_unmasked(PyObject *object) {
    return pg_is_sure_mask(object) ? pg_as_truth(object) : Py_NewRef(object);
}

/* In a[a > 0], a peer's mask is still pending, as bools that are then widened to numbers. Selecting
 * launches that work, which would store the numbers too, though they die a moment later. So their
 * store is withdrawn first, and recorded again afterwards, in case the mask lives on after all.
 * That is safe only for a temporary, which no other thread can reach meanwhile. */
PyObject *pg_select_by_mask(pg_array *array, pg_array *mask) {
    bool is_temporary = Py_REFCNT(mask) == 1;
    PyObject *truths = pg_as_truth((PyObject *)mask);
    if (!truths)
        return NULL;
    int withdrawn =
        is_temporary ? PG_LOCKED(pg_context_of(mask), pg_withdraw_widened_bools(&mask->view)) : 0;
    PyObject *items = withdrawn < 0 ? NULL : pg_array_subscript(array, truths);
    bool has_failed = !items;
    if (withdrawn > 0 &&
        PG_ALLOCATING_UNTIL(has_failed, pg_context_of(mask),
                            pg_record_copy(&((pg_array *)truths)->view, &mask->view)) < 0)
        Py_CLEAR(items);
    if (withdrawn > 0)
        pg_set_mask_kind(mask, mask->mask);
    Py_DECREF(truths);
    return items;
}

static PyObject *as_truth(PyObject *Py_UNUSED(module), PyObject *object) {
    return pg_as_truth(object);
}

static PyObject *get_kind(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(pg_mask_kind_of(self));
}

static int set_kind(PyObject *self, PyObject *value, void *Py_UNUSED(closure)) {
    long kind = value ? PyLong_AsLong(value) : PG_NO_MASK;
    if (kind == -1 && PyErr_Occurred())
        return -1;
    pg_set_mask_kind((pg_array *)self, (pg_mask_kind)kind);
    return 0;
}

int pg_masks_init(PyObject *module) {
    static PyGetSetDef properties[] = {{"_mask_kind", get_kind, set_kind, NULL, NULL}, {0}};
    static PyMethodDef functions[] = {
        {"as_truth", as_truth, METH_O,
         "as_truth(a, /)\n--\n\nA mask that holds numbers as bools; anything else itself."},
        {0},
    };
    return pg_array_add_properties(properties) < 0 ? -1 : PyModule_AddFunctions(module, functions);
}
