/* Iterating over an array. As in NumPy, the loop sees what its body writes.
 *
 * The numbers of a 1-D array come to the host in blocks, and a block holds only as long as the
 * storage's version. Blocks double while the array rests, and start again from one element after a
 * write, so a loop that writes at every step fetches no more than it uses. */
#include "python/array/array.h"

enum { FIRST_BLOCK = 1 << 10, LARGEST_BLOCK = 1 << 16 };

typedef struct {
    PyObject_HEAD
    pg_array *vector;     /* a view of its own, whose shape nobody can assign */
    PyArrayObject *block; /* or NULL */
    int64_t next, block_start, version;
} iterator;

static PyTypeObject *iterator_type;

static int64_t version_of(const pg_array *array) {
    pg_context *context = pg_context_of(array);
    pg_lock(context);
    int64_t version = pg_storage_version(array->view.storage);
    pg_unlock(context);
    return version;
}

static int fetch_block(iterator *self, int64_t count, int64_t version) {
    pg_array *part =
        pg_check_implicit_download(self->vector) < 0 ? NULL : pg_array_alias(self->vector);
    if (!part)
        return -1;
    int64_t start = self->next, left = part->view.shape[0] - start;
    part->view.offset += start * part->view.strides[0];
    part->view.shape[0] = count < left ? count : left;
    PyArrayObject *block = pg_array_to_host_implicitly(part, 'C');
    Py_DECREF(part);
    if (!block)
        return -1;
    Py_XSETREF(self->block, block);
    self->block_start = start;
    self->version = version;
    return 0;
}

/* It loops, since another thread may take elements while this one waits. */
static PyObject *next_number(iterator *self) {
    int64_t version = version_of(self->vector);
    bool is_current = version && version == self->version;
    while (self->next < self->vector->view.shape[0]) {
        int64_t size = self->block ? PyArray_SIZE(self->block) : 0;
        if (is_current && size && self->next < self->block_start + size)
            return PyArray_ToScalar(PyArray_GETPTR1(self->block, self->next++ - self->block_start),
                                    self->block);
        int64_t count = is_current         ? (2 * size < LARGEST_BLOCK ? 2 * size : LARGEST_BLOCK)
                        : size || !version ? 1
                                           : FIRST_BLOCK;
        if (fetch_block(self, count, version) < 0)
            return NULL;
        is_current = true;
    }
    return NULL;
}

static int traverse(iterator *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->vector);
    return 0;
}

static void dealloc(iterator *self) {
    PyObject_GC_UnTrack(self);
    Py_XDECREF(self->vector);
    Py_XDECREF(self->block);
    iterator_type->tp_free(self);
    Py_DECREF(iterator_type);
}

PyObject *pg_array_iterate(pg_array *self) {
    const pg_view *view = &self->view;
    if (!view->rank && PyDataType_HASFIELDS(self->descr))
        return PG_CALL_PYTHON(structs, unpacked, "(O)", self);
    if (!view->rank)
        return PyErr_Format(PyExc_TypeError, "iteration over a 0-d array");
    if (view->rank > 1 || PyDataType_HASFIELDS(self->descr)) /* rows and records are views */
        return PG_CALL_PYTHON(arguments, iterate_rows, "(O)", self);
    iterator *numbers = (iterator *)iterator_type->tp_alloc(iterator_type, 0);
    if (numbers && !(numbers->vector = pg_array_alias(self)))
        Py_CLEAR(numbers);
    return (PyObject *)numbers;
}

int pg_iteration_init(PyObject *Py_UNUSED(module)) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, dealloc},
                                  {Py_tp_traverse, traverse},
                                  {Py_tp_iter, PyObject_SelfIter},
                                  {Py_tp_iternext, next_number},
                                  {0}};
    static PyType_Spec spec = {
        "pygpu._core.ArrayIterator", sizeof(iterator), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    return (iterator_type = (PyTypeObject *)PyType_FromSpec(&spec)) ? 0 : -1;
}
