/* Keeping objects alive while the device uses their memory, without waiting for it. */
#include "python/driver/driver.h"

enum { OLDEST_GENERATION = 2 };

typedef struct hold {
    struct hold *next;
    pg_device *device;
    void *ended; /* an event */
    PyObject *owner;
    size_t size;
} hold;

/* Oldest first, and guarded by the GIL. */
static hold *first_hold, **last_hold = &first_hold;
static size_t held_bytes;

size_t pg_held_bytes(void) { return held_bytes; }

void pg_release_finished(void) {
    if (!first_hold)
        return;
    void *current_gpu = pg_cuda_save_current();
    hold *oldest;
    while ((oldest = first_hold) && PG_CALL(oldest->device, event_is_done, oldest->ended)) {
        if (!(first_hold = oldest->next))
            last_hold = &first_hold;
        held_bytes -= oldest->size;
        PG_CALL(oldest->device, event_destroy, oldest->ended);
        Py_DECREF(oldest->owner);
        free(oldest);
    }
    pg_cuda_restore_current(current_gpu);
}

int pg_hold(pg_device *device, void *stream, PyObject *owner, size_t size) {
    hold *added = malloc(sizeof *added);
    if (!added)
        return pg_drain(device);
    *added = (hold){.device = device, .owner = owner, .size = size};
    if (PG_CALL(device, event_create, false, &added->ended) < 0 ||
        PG_CALL(device, event_record, added->ended, stream) < 0) {
        if (added->ended)
            PG_CALL(device, event_destroy, added->ended);
        free(added);
        return pg_drain(device);
    }
    Py_INCREF(owner);
    held_bytes += size;
    *last_hold = added;
    last_hold = &added->next;
    pg_release_finished();
    return 0;
}

/* gc.collect() is what people call to get memory back, and a program may never call us again. */
static PyObject *on_collection(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t nargs) {
    if (first_hold && nargs == 2 && Py_IsInitialized()) {
        PyObject *generation = PyDict_GetItemString(args[1], "generation");
        if (generation && PyLong_AsLong(generation) == OLDEST_GENERATION)
            pg_release_finished();
    }
    Py_RETURN_NONE;
}

int pg_holding_init(PyObject *Py_UNUSED(module)) {
    static PyMethodDef definition = {
        "release_held_memory", (PyCFunction)(void (*)(void))on_collection, METH_FASTCALL, NULL};
    PyObject *callbacks = PG_IMPORT("gc", "callbacks");
    PyObject *callback = callbacks ? PyCFunction_New(&definition, NULL) : NULL;
    int status = callback ? PyList_Append(callbacks, callback) : -1;
    Py_XDECREF(callback);
    return status;
}
