/* Which line of the user's a call comes from. A large value may be stored long after it was made,
 * and if there is no room then, the error has to name that line. */
#include "python/core.h"

enum {
    SITE_BITS = 10,
    MAX_LINES = 1 << 14, /* past these, as from endless generated code, values go unnamed */
};

/* An instruction that has made a large array. It holds its code, whose address so stays unique. */
typedef struct {
    PyCodeObject *code;
    int instruction;
    bool is_ours;
    const char *line; /* or NULL */
} site;

/* Both are guarded by the GIL. A site gives way to the next one that has its hash. */
static site sites[1 << SITE_BITS];
static PyObject *lines; /* maps each text, as bytes, to itself; promises point into them */

static bool is_ours(PyFrameObject *frame) {
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = PyDict_GetItemString(globals, "__name__");
    const char *text = name && PyUnicode_Check(name) ? PyUnicode_AsUTF8(name) : NULL;
    bool ours = text && strncmp(text, "pygpu", 5) == 0 && (!text[5] || text[5] == '.');
    Py_DECREF(globals);
    return ours;
}

static const char *line_of(PyFrameObject *frame, const PyCodeObject *code) {
    PyObject *path = PyUnicode_AsEncodedString(code->co_filename, "utf-8", "backslashreplace");
    if (!path)
        return NULL;
    const char *file = PyBytes_AS_STRING(path), *slash = strrchr(file, '/');
    PyObject *text =
        PyBytes_FromFormat("%.200s:%d", slash ? slash + 1 : file, PyFrame_GetLineNumber(frame));
    PyObject *kept = !text                                ? NULL
                     : PyDict_GET_SIZE(lines) < MAX_LINES ? PyDict_SetDefault(lines, text, text)
                                                          : PyDict_GetItemWithError(lines, text);
    Py_XDECREF(text);
    Py_DECREF(path);
    return kept ? PyBytes_AS_STRING(kept) : NULL;
}

static site site_of(PyFrameObject *frame) {
    site found = {.code = PyFrame_GetCode(frame), .instruction = PyFrame_GetLasti(frame)};
    uint64_t key = (uintptr_t)found.code + (uint64_t)found.instruction;
    site *slot = &sites[key * 0x9e3779b97f4a7c15u >> (64 - SITE_BITS)]; /* Fibonacci hashing */
    PyCodeObject *dropped = found.code;
    if (slot->code == found.code && slot->instruction == found.instruction) {
        found = *slot;
    } else {
        found.is_ours = is_ours(frame);
        found.line = found.is_ours ? NULL : line_of(frame, found.code);
        PyErr_Clear(); /* the operation can do without a name */
        dropped = slot->code;
        *slot = found;
    }
    Py_XDECREF(dropped);
    return found;
}

const char *pg_users_line(void) {
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef((PyObject *)PyEval_GetFrame());
    while (frame) {
        site found = site_of(frame);
        if (!found.is_ours) {
            Py_DECREF(frame);
            return found.line;
        }
        Py_SETREF(frame, PyFrame_GetBack(frame));
    }
    PyErr_Clear();
    return NULL;
}

bool pg_is_users_call(const char *function) {
    PyFrameObject *frame = PyEval_GetFrame();
    if (!frame)
        return true;
    site caller = site_of(frame);
    return !caller.is_ours || PyUnicode_CompareWithASCIIString(caller.code->co_name, function) == 0;
}

int pg_origins_init(PyObject *Py_UNUSED(module)) { return (lines = PyDict_New()) ? 0 : -1; }
