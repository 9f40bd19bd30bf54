/* Launcher: the base of cupy.RawKernel, which has its call. The subclass compiles, in _function(),
 * and keeps the Function of each device in _functions. */
#include "python/cupy/cupy.h"
#include "python/kernels/user_kernels.h"

typedef struct {
    PyObject_HEAD
    vectorcallfunc call;
    PyObject *functions; /* a dict, by device */
} launcher_object;

/* A new reference to the current device's Function. */
static PyObject *current_function(PyObject *self) {
    pg_context *context = pg_current_context();
    if (!context)
        return NULL;
    PyObject *known =
        PyDict_GetItemWithError(((launcher_object *)self)->functions, pg_device_object(context));
    if (known || PyErr_Occurred())
        return Py_XNewRef(known);
    return PyObject_CallMethod(self, "_function", NULL);
}

static PyObject *call(PyObject *self, PyObject *const *args, size_t nargsf, PyObject *kwnames) {
    enum { GRID, BLOCK, ARGS, SHARED_MEM, STREAM, COOPERATIVE, KEYWORDS };
    static const pg_signature signature = {
        "RawKernel",
        3,
        KEYWORDS,
        {"grid", "block", "args", "shared_mem", "stream", "enable_cooperative_groups"}};
    PyObject *given[KEYWORDS];
    if (pg_parse(&signature, args, PyVectorcall_NARGS(nargsf), kwnames, given) < 0)
        return NULL;
    if (!PyTuple_Check(given[ARGS]) && !PyList_Check(given[ARGS]))
        return PyErr_Format(PyExc_TypeError,
                            "a kernel's args must be a tuple, not %s; write (x,) for just one",
                            Py_TYPE(given[ARGS])->tp_name);
    PyObject *function = current_function(self);
    PyObject *arguments = function ? PySequence_Tuple(given[ARGS]) : NULL;
    void *guest;
    bool has_run =
        arguments && pg_follow_stream(given[STREAM], &guest) == 0 &&
        pg_launch_as_cupy(function, given[GRID], given[BLOCK], arguments, given[SHARED_MEM]) == 0 &&
        pg_lead_stream(guest) == 0;
    Py_XDECREF(arguments);
    Py_XDECREF(function);
    return has_run ? Py_NewRef(Py_None) : NULL;
}

static PyObject *launcher_new(PyTypeObject *type, PyObject *Py_UNUSED(args),
                              PyObject *Py_UNUSED(kwargs)) {
    launcher_object *self = (launcher_object *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->call = call;
    if (!(self->functions = PyDict_New()))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void dealloc(launcher_object *self) {
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(self->functions);
    type->tp_free(self);
    Py_DECREF(type);
}

int pg_cupy_raw_kernels_init(PyObject *module) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(launcher_object, call), READONLY, NULL},
        {"_functions", T_OBJECT, offsetof(launcher_object, functions), READONLY, NULL},
        {0},
    };
    static PyType_Slot slots[] = {
        {Py_tp_doc, "A kernel that is called as f(grid, block, args, shared_mem=0, stream=None)."},
        {Py_tp_new, launcher_new},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_dealloc, dealloc},
        {Py_tp_members, members},
        {0},
    };
    static PyType_Spec spec = {
        "pygpu._core.Launcher", sizeof(launcher_object), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL, slots};
    return pg_add_type(module, &spec) ? 0 : -1;
}
