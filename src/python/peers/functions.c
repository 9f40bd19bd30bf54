/* PeerFunction, which wraps a function or a method so that the arrays it makes follow a peer. */
#include "python/peers/peers.h"
#include "python/wrappers.h"

typedef struct {
    pg_wrapper wrapper;
    const pg_peer_rules *rules; /* NULL for those of the first argument that has any */
    bool follows_numpy; /* so it pairs elements by index, and Python code gets plain views */
    bool keeps_masks;   /* it only rearranges the elements of its first argument */
    bool gives_plain;
} peer_function;

static bool holds_sure_mask(PyObject *object) {
    bool several = PyList_Check(object) || PyTuple_Check(object);
    for (Py_ssize_t i = 0; several && i < PySequence_Fast_GET_SIZE(object); i++)
        if (pg_is_sure_mask(PySequence_Fast_GET_ITEM(object, i)))
            return true;
    return pg_is_sure_mask(object);
}

static PyObject *as_numbers(PyObject *object) {
    if (!holds_sure_mask(object))
        return Py_NewRef(object);
    if (pg_is_array(object))
        return pg_numbers_of((pg_array *)object);
    PyObject *items = PySequence_List(object);
    for (Py_ssize_t i = 0; items && i < PyList_GET_SIZE(items); i++) {
        PyObject *item = as_numbers(PyList_GET_ITEM(items, i));
        if (!item || PyList_SetItem(items, i, item) < 0)
            Py_CLEAR(items);
    }
    return items;
}

static PyObject *as_plain(PyObject *object) {
    return pg_rules_of(object) ? (PyObject *)pg_plain_view((pg_array *)object) : Py_NewRef(object);
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flagged, PyObject *kwnames) {
    const peer_function *self = (peer_function *)object;
    PyObject *function = self->wrapper.function;
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    Py_ssize_t count = nargs + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0);
    pg_converter view_of = NULL;
    if (self->follows_numpy)
        view_of = Py_IS_TYPE(function, &PyMethodDescr_Type) ? NULL : as_plain;
    else if (pg_refuse_mixed_orders(args, count, false) < 0)
        return NULL;
    for (Py_ssize_t i = 0; !self->follows_numpy && i < count; i++)
        if (holds_sure_mask(args[i]))
            view_of = as_numbers;
    PyObject *result = view_of ? pg_call_converted(function, view_of, count, PG_ARGUMENTS)
                               : PyObject_Vectorcall(function, args, flagged, kwnames);
    if (self->gives_plain)
        return result;
    const pg_peer_rules *rules = self->rules ? self->rules : pg_first_rules(args, count);
    return self->keeps_masks && count ? pg_adopt_elements(rules, result, args[0])
                                      : pg_adopt(rules, result);
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"function",    "peer",        "follows_numpy",
                            "keeps_masks", "gives_plain", NULL};
    PyObject *function;
    PyTypeObject *peer = NULL;
    int follows_numpy = 0, keeps_masks = 0, gives_plain = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|O!$ppp:PeerFunction", names, &function,
                                     &PyType_Type, &peer, &follows_numpy, &keeps_masks,
                                     &gives_plain))
        return NULL;
    peer_function *self = (peer_function *)pg_wrap(type, function, call);
    if (self) {
        self->rules = peer ? pg_rules_of_type(peer) : NULL;
        self->follows_numpy = follows_numpy;
        self->keeps_masks = keeps_masks;
        self->gives_plain = gives_plain;
    }
    return (PyObject *)self;
}

int pg_peer_functions_init(PyObject *module) {
    return pg_add_wrapper_type(
        module, "pygpu._core.PeerFunction",
        "PeerFunction(function, peer=None, *, follows_numpy=False, keeps_masks=False, "
        "gives_plain=False)\n--\n\n"
        "The function, with new arrays of this class or of its arguments' peer.",
        sizeof(peer_function), create);
}
