/* The primitive of src/engine/fft/spectra.h, under welch, csd and coherence. */
#include "python/scipy/scipy.h"

#include "engine/fft/spectra.h"

static bool is_well_formed(const pg_spectra *s) {
    const pg_view *x = s->x, *y = s->y, *window = s->window;
    return x->rank && x->rank + 2 <= PG_MAX_RANK && pg_view_size(x) && s->hop > 0 &&
           (!y || (y->dtype == x->dtype && pg_same_shape(x, y))) &&
           !(s->is_half && pg_is_complex(x->dtype)) &&
           (window->dtype == PG_FLOAT32 || window->dtype == PG_FLOAT64) && pg_view_size(window) &&
           pg_view_size(window) <= x->shape[x->rank - 1] && pg_view_size(window) <= s->points;
}

static PyObject *average_spectra(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "average_spectra", 6, 7, {"window", "hop", "points", "centres", "is_half", "x", "y"}};
    PyObject *given[7];
    const pg_array *window, *x, *y = NULL;
    pg_spectra s;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        !(window = pg_expect_numbers(given[0], "window")) ||
        ((s.hop = PyArray_PyIntAsIntp(given[1])) == -1 && PyErr_Occurred()) ||
        ((s.points = PyArray_PyIntAsIntp(given[2])) == -1 && PyErr_Occurred()) ||
        pg_parse_flag(given[3], &s.centres) < 0 || pg_parse_flag(given[4], &s.is_half) < 0 ||
        !(x = pg_expect_numbers(given[5], "x")) ||
        (given[6] && !(y = pg_expect_numbers(given[6], "y"))))
        return NULL;
    s.x = &x->view;
    s.y = y ? &y->view : NULL;
    s.window = &window->view;
    int suits = is_well_formed(&s) ? PG_LOCKED(pg_context_of(x), pg_plan_spectra(&s)) : 0;
    if (suits <= 0)
        return suits < 0 ? NULL : Py_NewRef(Py_None);
    int rank = x->view.rank + 2;
    int64_t shape[PG_MAX_RANK] = {y ? 4 : 1};
    memcpy(shape + 1, x->view.shape, (size_t)x->view.rank * sizeof *shape);
    shape[rank - 2] = s.runs;
    shape[rank - 1] = s.frequencies;
    pg_array *result = pg_array_new(pg_context_of(x), window->descr, rank, shape, NULL);
    return (PyObject *)PG_FILLED(result, pg_average_spectra(&s, &result->view));
}

int pg_spectra_init(PyObject *module) {
    static PyMethodDef functions[] = {
        PG_METHOD("average_spectra", average_spectra,
                  "average_spectra($module, window, hop, points, centres, is_half, x, y=None)\n"
                  "--\n\n"
                  "Shares of the mean of |X|^2, and with y of |Y|^2 and the parts of conj(X) Y, "
                  "to be added along axis -2. None if the kernel cannot take the arguments."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
