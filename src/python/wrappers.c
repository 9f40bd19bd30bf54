#include "python/wrappers.h"

pg_wrapper *pg_wrap(PyTypeObject *type, PyObject *function, vectorcallfunc call) {
    pg_wrapper *self = (pg_wrapper *)type->tp_alloc(type, 0);
    if (self) {
        self->call = call;
        self->function = Py_NewRef(function);
    }
    return self;
}

static int traverse(pg_wrapper *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->function);
    Py_VISIT(self->dict);
    Py_VISIT(self->held);
    return 0;
}

static void dealloc(pg_wrapper *self) {
    PyTypeObject *type = Py_TYPE(self);
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->function);
    Py_XDECREF(self->dict);
    Py_XDECREF(self->held);
    type->tp_free(self);
    Py_DECREF(type);
}

static PyObject *bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(owner)) {
    return instance ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/* A pickle holds only the name, as that of any function does. */
static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return PyObject_GetAttrString(self, "__qualname__");
}

static int add_type(PyObject *module, const char *name, const char *doc, size_t size,
                    newfunc create, bool binds) {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(pg_wrapper, call), READONLY, NULL},
        {"__dictoffset__", T_PYSSIZET, offsetof(pg_wrapper, dict), READONLY, NULL},
        {0},
    };
    static PyGetSetDef properties[] = {
        {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL}, {0}};
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_doc, (void *)doc},
        {Py_tp_new, create},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_call, PyVectorcall_Call},
        {Py_tp_members, members},
        {Py_tp_getset, properties},
        {Py_tp_methods, methods},
        {binds ? Py_tp_descr_get : 0, bind},
        {0},
    };
    PyType_Spec spec = {name, (int)size, 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL |
                            (binds ? Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE : 0),
                        slots};
    return pg_add_type(module, &spec) ? 0 : -1;
}

int pg_add_wrapper_type(PyObject *module, const char *name, const char *doc, size_t size,
                        newfunc create) {
    return add_type(module, name, doc, size, create, true);
}

int pg_add_callable_type(PyObject *module, const char *name, const char *doc, size_t size,
                         newfunc create) {
    return add_type(module, name, doc, size, create, false);
}
