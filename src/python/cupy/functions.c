/* CuPyFunction and the layer's ufunc, which call one of pygpu's and adopt its result. */
#include "python/cupy/cupy.h"
#include "python/wrappers.h"

typedef struct {
    pg_wrapper wrapper;
    vectorcallfunc direct; /* that of the function, if it has one */
    pg_cupy_order order;
    bool converts;   /* as asarray does: the first argument itself may be the answer */
    bool places;     /* CuPy's result is on the current device, and pygpu's on the argument's */
    bool only_users; /* pygpu's own Python calls it too, and must get plain results */
    /* NULL, or what takes the calls that mean something else to CuPy than to pygpu: those with more
     * than `positional` arguments by position, or with one of the `keywords`. */
    PyObject *adapter, *keywords; /* borrowed from wrapper.held */
    Py_ssize_t positional;
    bool reduces;   /* its second parameter is `axis`, which CuPy lets be a list or a range */
    bool delegates; /* the adapter also takes a first argument that is not our array */
} cupy_function;

static PyObject *plain_asarray;

static Py_ssize_t count_arguments(size_t flagged, PyObject *kwnames) {
    return PyVectorcall_NARGS(flagged) + (kwnames ? PyTuple_GET_SIZE(kwnames) : 0);
}

static bool is_on_other_device(PyObject *object) {
    return pg_is_array(object) && pg_context_of((pg_array *)object) != pg_current_context();
}

static bool needs_adapter(const cupy_function *self, PG_FASTCALL) {
    if (nargs > self->positional || (self->places && nargs && is_on_other_device(args[0])))
        return true;
    if (self->delegates && !(nargs && pg_is_array(args[0])))
        return true;
    for (Py_ssize_t i = 0; kwnames && i < PyTuple_GET_SIZE(kwnames); i++)
        if (PySet_Contains(self->keywords, PyTuple_GET_ITEM(kwnames, i)) > 0)
            return true;
    return false;
}

static bool is_same_view(const pg_array *a, const pg_array *b) {
    return a->view.storage == b->view.storage && a->descr == b->descr &&
           a->declared == b->declared && a->view.offset == b->view.offset &&
           pg_same_shape(&a->view, &b->view) &&
           pg_same_extents(a->view.strides, b->view.strides, a->view.rank);
}

/* An upload keeps Fortran order, but no other. */
static PyObject *converted(PyObject *result, PyObject *source) {
    if (!result || !pg_is_array(result))
        return pg_cupy_adopt(result, PG_IN_ITS_ORDER, NULL, 0);
    pg_array *array = (pg_array *)result;
    if (pg_cast_saturates(source, array->view.dtype) &&
        pg_context_of(array) == pg_context_of((pg_array *)source) &&
        pg_saturate_into(array, (pg_array *)source) < 0) {
        Py_DECREF(result);
        return NULL;
    }
    if (pg_is_cupys(source) && is_same_view(array, (pg_array *)source)) {
        Py_DECREF(result);
        return Py_NewRef(source);
    }
    bool keeps_order = pg_is_array(source) || pg_view_is_contiguous(&array->view, 'F');
    return pg_cupy_adopt(result, keeps_order ? PG_IN_ITS_ORDER : PG_IN_C_ORDER, NULL, 0);
}

static bool is_loose_sequence(PyObject *object) {
    return PyList_CheckExact(object) || PyRange_Check(object);
}

/* Calls a reduction again, with its axes in a tuple. */
static PyObject *call_with_tuple(PyObject *self, PyObject *axes, PG_FASTCALL) {
    Py_ssize_t count = count_arguments((size_t)nargs, kwnames);
    PyObject *arguments = PyTuple_New(count), *result = NULL;
    for (Py_ssize_t i = 0; arguments && i < count; i++) {
        PyObject *each = i && args[i] == axes ? PySequence_Tuple(axes) : Py_NewRef(args[i]);
        if (each)
            PyTuple_SET_ITEM(arguments, i, each);
        else
            Py_CLEAR(arguments);
    }
    if (arguments)
        result =
            PyObject_Vectorcall(self, PySequence_Fast_ITEMS(arguments), (size_t)nargs, kwnames);
    Py_XDECREF(arguments);
    return result;
}

static PyObject *call(PyObject *object, PyObject *const *args, size_t flagged, PyObject *kwnames) {
    const cupy_function *self = (cupy_function *)object;
    Py_ssize_t nargs = PyVectorcall_NARGS(flagged);
    PyObject *function = self->wrapper.function;
    if (self->converts && nargs == 1 && !kwnames && function == plain_asarray &&
        Py_IS_TYPE(args[0], pg_cupy_type) && !is_on_other_device(args[0]))
        return Py_NewRef(args[0]);
    if (self->only_users && !pg_is_users_call(""))
        return PyObject_Vectorcall(function, args, flagged, kwnames);
    for (Py_ssize_t i = 1; self->reduces && i < count_arguments(flagged, kwnames); i++)
        if (is_loose_sequence(args[i]) && args[i] == pg_argument(1, "axis", PG_ARGUMENTS))
            return call_with_tuple(object, args[i], PG_ARGUMENTS);
    if (self->adapter && needs_adapter(self, PG_ARGUMENTS))
        function = self->adapter;
    PyObject *result = function == self->wrapper.function && self->direct
                           ? self->direct(function, args, flagged, kwnames)
                           : PyObject_Vectorcall(function, args, flagged, kwnames);
    return self->converts && nargs
               ? converted(result, args[0])
               : pg_cupy_adopt(result, self->order, args, count_arguments(flagged, kwnames));
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    static char *names[] = {"function",   "keeps_order", "converts", "places",
                            "only_users", "adapter",     "keywords", "positional",
                            "reduces",    "delegates",   NULL};
    PyObject *function, *adapter = NULL, *keywords = NULL;
    int keeps_order = 0, converts = 0, places = 0, only_users = 0, reduces = 0, delegates = 0;
    Py_ssize_t positional = PY_SSIZE_T_MAX;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|$ppppOOnpp:CuPyFunction", names, &function,
                                     &keeps_order, &converts, &places, &only_users, &adapter,
                                     &keywords, &positional, &reduces, &delegates))
        return NULL;
    cupy_function *self = (cupy_function *)pg_wrap(type, function, call);
    if (!self)
        return NULL;
    self->direct = PyVectorcall_Function(function);
    self->order = keeps_order ? PG_IN_ITS_ORDER : PG_IN_C_ORDER;
    self->converts = converts;
    self->places = places;
    self->only_users = only_users;
    self->positional = positional;
    self->reduces = reduces;
    self->delegates = delegates;
    if (adapter && !(self->wrapper.held = Py_BuildValue("ON", adapter, PyFrozenSet_New(keywords))))
        Py_CLEAR(self);
    else if (adapter) {
        self->adapter = adapter;
        self->keywords = PyTuple_GET_ITEM(self->wrapper.held, 1);
    }
    return (PyObject *)self;
}

/* Whether it is an array of a program's own class, which its results take on. */
static bool is_of_subclass(PyObject *object) {
    return !Py_IS_TYPE(object, pg_cupy_type) && pg_is_array(object) && pg_is_cupys(object);
}

static PyObject *call_ufunc(PyObject *self, PyObject *const *args, size_t flagged,
                            PyObject *kwnames) {
    PyObject *ufunc = ((pg_wrapper *)self)->function;
    PyObject *result = PyVectorcall_Function(ufunc)(ufunc, args, flagged, kwnames);
    Py_ssize_t count = count_arguments(flagged, kwnames);
    result = pg_cupy_adopt(result, PG_IN_C_ORDER, args, count);
    for (Py_ssize_t i = 0; result && i < count; i++)
        if (is_of_subclass(args[i]) && Py_REFCNT(result) == 1) /* and so is no `out` */
            return PG_CALL_PYTHON(arrays, as_class, "NOO", result, Py_TYPE(args[i]), args[i]);
    return result;
}

static PyObject *create_ufunc(PyTypeObject *type, PyObject *args, PyObject *kwargs) {
    PyObject *ufunc;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O:CuPyUfunc", (char *[]){"", NULL}, &ufunc))
        return NULL;
    if (!PyVectorcall_Function(ufunc))
        return PyErr_Format(PyExc_TypeError, "expected one of pygpu's ufuncs, not %R", ufunc);
    return (PyObject *)pg_wrap(type, ufunc, call_ufunc);
}

int pg_cupy_functions_init(PyObject *module) {
    if (!(plain_asarray = PyObject_GetAttrString(module, "asarray")) ||
        pg_add_wrapper_type(module, "pygpu._core.CuPyFunction",
                            "CuPyFunction(function, *, keeps_order=False, converts=False, "
                            "places=False, only_users=False, adapter=None, keywords=(), "
                            "positional=..., reduces=False, delegates=False)\n--\n\n"
                            "The function, with results that follow CuPy. "
                            "src/python/cupy/functions.c explains the options.",
                            sizeof(cupy_function), create) < 0)
        return -1;
    return pg_add_callable_type(module, "pygpu._core.CuPyUfunc",
                                "CuPyUfunc(ufunc, /)\n--\n\nThe ufunc, with results that follow "
                                "CuPy.",
                                sizeof(pg_wrapper), create_ufunc);
}
