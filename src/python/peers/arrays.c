/* The PeerArray type: which rules each subclass follows, how results take them on, and indexing. */
#include "python/peers/peers.h"

enum { MAX_PEERS = 8, MAX_SLOTS = 64 };

static PyTypeObject *peer_array_type;
static pg_peer_rules peers[MAX_PEERS];
static int peer_count;

const pg_peer_rules *pg_rules_of_type(const PyTypeObject *type) {
    for (; type && type->tp_basicsize >= (Py_ssize_t)sizeof(pg_array) && type != pg_array_type;
         type = type->tp_base)
        for (int i = 0; i < peer_count; i++)
            if (peers[i].type == type)
                return &peers[i];
    return NULL;
}

const pg_peer_rules *pg_first_rules(PyObject *const *objects, Py_ssize_t count) {
    const pg_peer_rules *rules = NULL;
    for (Py_ssize_t i = 0; !rules && i < count; i++)
        rules = pg_rules_of(objects[i]);
    return rules;
}

static bool is_new_array(PyObject *object) {
    return Py_REFCNT(object) == 1 && pg_has_array_layout(Py_TYPE(object));
}

PyObject *pg_adopt(const pg_peer_rules *rules, PyObject *result) {
    if (!rules || !result)
        return result;
    if (is_new_array(result))
        pg_array_set_type((pg_array *)result, rules->type);
    else if (Py_REFCNT(result) == 1 && (PyTuple_CheckExact(result) || PyList_CheckExact(result)))
        for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(result); i++)
            pg_adopt(rules, PySequence_Fast_GET_ITEM(result, i));
    return result;
}

/* The kind of a mask of this dtype, or of a list of nothing else. */
static pg_mask_kind common_mask_kind(PyObject *source, pg_dtype dtype) {
    bool several = PyList_Check(source) || PyTuple_Check(source);
    PyObject **items = several ? PySequence_Fast_ITEMS(source) : &source;
    pg_mask_kind kind = PG_NO_MASK;
    for (Py_ssize_t i = 0; i < (several ? PySequence_Fast_GET_SIZE(source) : 1); i++) {
        pg_mask_kind own = pg_mask_kind_of(items[i]);
        if (!own || ((pg_array *)items[i])->view.dtype != dtype)
            return PG_NO_MASK;
        kind = !kind || kind == own ? own : PG_MASK_DOUBTFUL;
    }
    return kind;
}

PyObject *pg_adopt_elements(const pg_peer_rules *rules, PyObject *result, PyObject *source) {
    if (result && is_new_array(result))
        pg_set_mask_kind((pg_array *)result,
                         common_mask_kind(source, ((pg_array *)result)->view.dtype));
    return pg_adopt(rules, result);
}

PyObject *pg_adopt_as_mask(const pg_peer_rules *rules, PyObject *bools, PyArray_Descr *descr) {
    pg_array *mask = (pg_array *)bools;
    if (mask && mask->descr != descr)
        Py_SETREF(mask, pg_array_astype(mask, descr, 'K'));
    if (mask) {
        pg_set_mask_kind(mask,
                         mask->view.dtype == PG_BOOL ? PG_NO_MASK : pg_peers_mask_kind(rules));
        mask->is_scalar = !mask->view.rank;
    }
    return pg_adopt(rules, (PyObject *)mask);
}

PyObject *pg_numbers_of(pg_array *array) {
    if (!pg_is_sure_mask((PyObject *)array))
        return Py_NewRef(array);
    pg_array *view = pg_plain_view(array);
    if (view)
        view->mask = PG_MASK_DOUBTFUL;
    return pg_adopt(pg_rules_of((PyObject *)array), (PyObject *)view);
}

/* 1 for C order, -1 for Fortran's, and 0 for both or neither. */
static int order_of(const pg_view *view) {
    return pg_view_is_contiguous(view, 'C') - pg_view_is_contiguous(view, 'F');
}

static int refuse_orders(const pg_view *view) {
    PyErr_Format(PyExc_ValueError,
                 "for shape %s, one array is in C order and one in Fortran order, which PyCUDA and "
                 "PyOpenCL pair as they lie in memory; for that, use ravel('K') of each, and to "
                 "pair them by index, pygpu.asarray() of a device array",
                 pg_format_shape(view->rank, view->shape).text);
    return -1;
}

int pg_refuse_mixed_orders(PyObject *const *objects, Py_ssize_t count, bool allows_transposes) {
    for (Py_ssize_t i = 1; i < count; i++) {
        if (!pg_rules_of(objects[i]))
            continue;
        const pg_view *view = &((pg_array *)objects[i])->view;
        for (Py_ssize_t k = 0; view->rank > 1 && k < i; k++) {
            const pg_view *other = pg_rules_of(objects[k]) ? &((pg_array *)objects[k])->view : NULL;
            if (other &&
                (!allows_transposes || ((pg_array *)objects[i])->began_as_fortran ||
                 ((pg_array *)objects[k])->began_as_fortran) &&
                pg_same_shape(view, other) &&
                !pg_same_extents(view->strides, other->strides, view->rank) &&
                order_of(view) * order_of(other) < 0)
                return refuse_orders(view);
        }
    }
    return 0;
}

int pg_refuse_mixed_copy(const pg_array *array, PyObject *other) {
    const pg_view *view = &array->view;
    if (view->rank < 2 || !PyArray_Check(other))
        return pg_refuse_mixed_orders((PyObject *[]){(PyObject *)array, other}, 2, true);
    PyArrayObject *host = (PyArrayObject *)other;
    bool same_shape = PyArray_NDIM(host) == view->rank &&
                      pg_same_extents((int64_t *)PyArray_DIMS(host), view->shape, view->rank);
    /* One of another shape is reshaped in C order, unless it has to broadcast. */
    int order = same_shape ? PyArray_IS_C_CONTIGUOUS(host) - PyArray_IS_F_CONTIGUOUS(host)
                           : PyArray_SIZE(host) == pg_view_size(view);
    if (order * order_of(view) >= 0)
        return 0;
    return refuse_orders(view);
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    pg_array *view;
    int is_basic = pg_array_basic_view((pg_array *)self, key, &view);
    if (is_basic)
        return pg_adopt(pg_rules_of(self), (PyObject *)view);
    pg_array *plain = pg_plain_view((pg_array *)self);
    if (plain)
        plain->mask = PG_NO_MASK;
    PyObject *result = plain ? pg_array_subscript(plain, key) : NULL;
    Py_XDECREF(plain);
    return pg_adopt_elements(pg_rules_of(self), result, self);
}

static PyObject *item(PyObject *self, Py_ssize_t index) {
    PyObject *key = PyLong_FromSsize_t(index), *result = key ? subscript(self, key) : NULL;
    Py_XDECREF(key);
    return result;
}

/* Views, even of single elements. */
static PyObject *iterate(PyObject *self) {
    return ((pg_array *)self)->view.rank ? PG_CALL_PYTHON(arguments, iterate_rows, "(O)", self)
                                         : pg_array_iterate((pg_array *)self);
}

static PyObject *iterate_by_index(PyObject *Py_UNUSED(module), PyObject *cls) {
    if (!PyType_Check(cls) || !PyType_IsSubtype((PyTypeObject *)cls, peer_array_type))
        return PyErr_Format(PyExc_TypeError, "%R must be a subclass of PeerArray", cls);
    ((PyTypeObject *)cls)->tp_iter = iterate;
    Py_RETURN_NONE;
}

static bool has_several_axes(PyObject *value) {
    return pg_is_array(value) ? ((pg_array *)value)->view.rank > 1
                              : PyArray_Check(value) && PyArray_NDIM((PyArrayObject *)value) > 1;
}

static bool is_truth(PyObject *value, pg_mask_kind kind) {
    if (pg_is_array(value))
        return pg_mask_kind_of(value) == kind || ((pg_array *)value)->view.dtype == PG_BOOL;
    int overflow;
    return PyArray_IsScalar(value, Bool) ||
           (PyLong_Check(value) && !(PyLong_AsLongAndOverflow(value, &overflow) & ~1L));
}

static int assign_subscript(PyObject *self, PyObject *key, PyObject *value) {
    if (((pg_array *)self)->copies_part) {
        PyErr_SetString(
            PyExc_ValueError,
            "in PyCUDA and PyOpenCL, z.real and z.imag are copies, so this would not "
            "change z; assign to z.real itself or to pygpu.asarray(z).real[...], or to a copy()");
        return -1;
    }
    pg_mask_kind kind = pg_mask_kind_of(self);
    bool stays_mask = kind && value && is_truth(value, kind);
    const pg_peer_rules *rules = pg_rules_of(self);
    pg_array *target = NULL;
    int status = 0;
    if (rules && rules->relabels_memory && value && has_several_axes(value) &&
        (status = pg_array_basic_view((pg_array *)self, key, &target)) > 0)
        status = pg_refuse_mixed_copy((pg_array *)pg_adopt(rules, (PyObject *)target), value);
    Py_XDECREF(target);
    if (status < 0 || pg_array_assign_subscript((pg_array *)self, key, value) < 0)
        return -1;
    if (stays_mask)
        pg_set_mask_kind((pg_array *)self, kind);
    return 0;
}

static PyObject *register_peer(PyObject *Py_UNUSED(module), PyObject *args, PyObject *kwargs) {
    static char *names[] = {"cls",
                            "mask_dtype",
                            "bitwise_masks",
                            "c_arithmetic",
                            "compares_in_double",
                            "relabels_memory",
                            NULL};
    PyTypeObject *type;
    PyObject *mask_dtype = NULL;
    int bitwise_masks = 0, c_arithmetic = 0, compares_in_double = 0, relabels_memory = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O!|$Opppp:register_peer", names, &PyType_Type,
                                     &type, &mask_dtype, &bitwise_masks, &c_arithmetic,
                                     &compares_in_double, &relabels_memory))
        return NULL;
    if (!PyType_IsSubtype(type, peer_array_type) || !pg_is_assignable(type) ||
        type->tp_basicsize != sizeof(pg_array))
        return PyErr_Format(PyExc_TypeError, "%R must be a PeerArray with empty __slots__", type);
    if (peer_count == MAX_PEERS)
        return PyErr_Format(PyExc_RuntimeError, "there can be at most %d peers", MAX_PEERS);
    int dtype = mask_dtype ? pg_parse_dtype(mask_dtype, PG_BOOL) : PG_BOOL;
    if (dtype < 0)
        return NULL;
    type->tp_dealloc = pg_array_type->tp_dealloc; /* Python's own has nothing to add, but time */
    peers[peer_count++] = (pg_peer_rules){.type = (PyTypeObject *)Py_NewRef(type),
                                          .mask_descr = mask_dtype ? pg_descrs[dtype] : NULL,
                                          .bitwise_masks = bitwise_masks,
                                          .c_arithmetic = c_arithmetic,
                                          .compares_in_double = compares_in_double,
                                          .relabels_memory = relabels_memory};
    Py_RETURN_NONE;
}

int pg_peer_arrays_init(PyObject *module) {
    static PyMethodDef methods[] = {PG_METHOD("__array_ufunc__", pg_peer_array_ufunc, ""), {0}};
    static PyMethodDef functions[] = {
        {"register_peer", (PyCFunction)(void (*)(void))register_peer, METH_VARARGS | METH_KEYWORDS,
         "register_peer(cls, **rules)\n--\n\nGive a subclass of PeerArray the rules that "
         "src/python/peers/peers.h lists."},
        {"iterate_by_index", iterate_by_index, METH_O,
         "iterate_by_index(cls, /)\n--\n\nLet iter() take its arrays, whatever its __iter__ is."},
        {0},
    };
    static PyMemberDef members[] = {
        {"__dictoffset__", T_PYSSIZET, offsetof(pg_array, attributes), READONLY, NULL}, {0}};
    PyType_Slot slots[MAX_SLOTS] = {
        {Py_tp_doc, "The base of arrays that follow a peer's rules."},
        {Py_tp_base, pg_array_type},
        {Py_tp_dealloc, pg_array_type->tp_dealloc},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_getset, pg_peer_properties},
        {Py_mp_subscript, subscript},
        {Py_mp_ass_subscript, assign_subscript},
        {Py_sq_item, item},
    };
    PyType_Slot *next = slots;
    while (next->slot)
        next++;
    for (const PyType_Slot *slot = pg_peer_operator_slots; slot->slot; slot++)
        *next++ = *slot;
    peer_array_type =
        pg_add_type(module, &(PyType_Spec){"pygpu._core.PeerArray", 0, 0,
                                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots});
    if (!peer_array_type || pg_add_peer_overrides(peer_array_type) < 0)
        return -1;
    return PyModule_AddFunctions(module, functions);
}
