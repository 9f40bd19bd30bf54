/* The C half of pygpu.driver: what the driver says of itself and its GPUs. */
#include "python/driver/driver.h"

#include "device/nvrtc_compiler.h"

static PyObject *number_or_error(int value) {
    return value < 0 ? (pg_raise(), NULL) : PyLong_FromLong(value);
}

static PyObject *driver_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    int count = pg_cuda_count();
    return number_or_error(count > 0 ? pg_cuda_driver_version() : count);
}

static PyObject *nvrtc_version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(ignored)) {
    return number_or_error(pg_nvrtc_load());
}

static int start_driver(void) {
    int count = pg_cuda_count();
    return count ? count : pg_fail(PG_DEVICE_ERROR, "there is no NVIDIA driver or GPU");
}

static PyObject *gpu_attribute(PyObject *Py_UNUSED(module), PyObject *args) {
    int ordinal, which, value;
    if (!PyArg_ParseTuple(args, "ii", &ordinal, &which))
        return NULL;
    if (start_driver() < 0 || pg_cuda_attribute(ordinal, which, &value) < 0)
        return pg_raise(), NULL;
    return PyLong_FromLong(value);
}

static PyObject *describe_gpu(PyObject *Py_UNUSED(module), PyObject *number) {
    int ordinal;
    char name[128];
    size_t total_bytes;
    if (!PyArg_Parse(number, "i", &ordinal))
        return NULL;
    if (start_driver() < 0 || pg_cuda_describe(ordinal, name, &total_bytes) < 0)
        return pg_raise(), NULL;
    return Py_BuildValue("sn", name, (Py_ssize_t)total_bytes);
}

static PyObject *pointer_device(PyObject *Py_UNUSED(module), PyObject *number) {
    size_t address = PyLong_AsSize_t(number);
    if (PyErr_Occurred())
        return NULL;
    return number_or_error(start_driver() < 0 ? -1 : pg_cuda_owner_of(address));
}

static PyObject *context_limit(PyObject *Py_UNUSED(module), PyObject *args) {
    int which;
    Py_ssize_t given = 0;
    pg_context *context;
    if (!PyArg_ParseTuple(args, "i|n", &which, &given) || !(context = pg_current_context()))
        return NULL;
    size_t value = (size_t)given;
    bool change = PyTuple_GET_SIZE(args) == 2; /* a larger stack or heap takes device memory */
    if (PG_ALLOCATING(context, PG_NEEDING_ROOM(context, limit, which, change, &value)) < 0)
        return NULL;
    return PyLong_FromSize_t(value);
}

/* Any call to a device makes its context the thread's current one, which other libraries go by. */
static PyObject *bind_context(PyObject *Py_UNUSED(module), PyObject *device) {
    pg_context *context = pg_parse_device(device);
    if (!context)
        return NULL;
    if (PG_CALL(context->device, stream_is_done, NULL) < 0)
        return pg_raise(), NULL;
    return PyLong_FromVoidPtr(context->device->native);
}

int pg_driver_init(PyObject *module) {
    static PyMethodDef functions[] = {
        {"driver_version", driver_version, METH_NOARGS,
         "driver_version()\n--\n\n13000 for a driver of CUDA 13.0; 0 with no GPU."},
        {"nvrtc_version", nvrtc_version, METH_NOARGS,
         "nvrtc_version()\n--\n\n1300 for NVRTC 13.0."},
        {"gpu_attribute", gpu_attribute, METH_VARARGS,
         "gpu_attribute(ordinal, which, /)\n--\n\nA CUdevice_attribute."},
        {"describe_gpu", describe_gpu, METH_O,
         "describe_gpu(ordinal, /)\n--\n\nA GPU's name and bytes of memory."},
        {"pointer_device", pointer_device, METH_O,
         "pointer_device(address, /)\n--\n\nThe ordinal of the GPU that owns an address."},
        {"context_limit", context_limit, METH_VARARGS,
         "Read a CUlimit of the current device, after setting it if a value follows."},
        {"bind_context", bind_context, METH_O,
         "bind_context(device, /)\n--\n\nMake a device's CUcontext current, and return it."},
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
