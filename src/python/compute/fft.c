/* numpy.fft's signatures, and the general entry that pygpu.fft composes the rest from.
 * engine/fft/fft.h has the terms, and plans and runs each transform. */
#include "python/compute/compute.h"

#include <math.h>

#include "engine/fft/fft.h"

typedef enum { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD } normalization;

/* A call as NumPy states it: a list of axes, which may repeat, with the halved one last. */
typedef struct {
    pg_fft job;
    pg_array *out; /* borrowed, or NULL */
    normalization norm;
    int count, axes[NPY_MAXDIMS];
    int64_t lengths[NPY_MAXDIMS];
} request;

static int parse_norm(PyObject *object, normalization *norm) {
    static const char *const names[] = {"backward", "ortho", "forward"};
    for (*norm = NORM_BACKWARD; *norm <= NORM_FORWARD; ++*norm)
        if (!object || (PyUnicode_Check(object) &&
                        PyUnicode_CompareWithASCIIString(object, names[*norm]) == 0))
            return 0;
    PyErr_Format(PyExc_ValueError, "norm must be \"backward\", \"ortho\" or \"forward\", not %R",
                 object);
    return -1;
}

/* Sets the length of the i-th listed axis. In a list of lengths, -1 means the input's. */
static int parse_length(request *r, int i, const pg_view *view, PyObject *given, bool listed) {
    int64_t extent = view->shape[r->axes[i]];
    int64_t length = r->job.kind == PG_FFT_C2R && i == r->count - 1 ? 2 * (extent - 1) : extent;
    if (given && given != Py_None) {
        if ((length = PyArray_PyIntAsIntp(given)) == -1 && PyErr_Occurred())
            return -1;
        length = listed && length == -1 ? extent : length;
    }
    if ((r->lengths[i] = length) >= 1)
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "invalid number of FFT data points (%lld) on axis %d; it must be at least 1",
                 (long long)length, r->axes[i]);
    return -1;
}

static int choose_last_axes(request *r, int rank, int count) {
    r->count = count;
    for (int i = 0; i < count; i++)
        r->axes[i] = rank - count + i;
    return count ? pg_check_axis(-count, rank, r->axes) : 0;
}

static int parse_one_axis(request *r, const pg_view *view, PyObject *n, PyObject *axis) {
    r->count = 1;
    if ((axis ? pg_parse_axis(axis, view->rank, r->axes) : choose_last_axes(r, view->rank, 1)) < 0)
        return -1;
    return parse_length(r, 0, view, n, false);
}

/* With no `axes`, takes the last `fixed` ones, or else as many as `s` has, or else all. */
static int parse_many_axes(request *r, const pg_view *view, PyObject *s, PyObject *axes,
                           int fixed) {
    int status = -1;
    PyObject *lengths = s ? PySequence_Tuple(s) : NULL;
    PyObject *listed = axes && (lengths || !s) ? PySequence_Tuple(axes) : NULL;
    if ((s && !lengths) || (axes && !listed))
        goto done;
    Py_ssize_t count = listed    ? PyTuple_GET_SIZE(listed)
                       : fixed   ? fixed
                       : lengths ? PyTuple_GET_SIZE(lengths)
                                 : view->rank;
    if (count > NPY_MAXDIMS || (lengths && PyTuple_GET_SIZE(lengths) != count)) {
        PyErr_Format(PyExc_ValueError, "s needs one length for each of the %zd axes, of at most %d",
                     count, NPY_MAXDIMS);
        goto done;
    }
    r->count = (int)count;
    if (!listed && choose_last_axes(r, view->rank, r->count) < 0)
        goto done;
    for (int i = 0; i < r->count; i++)
        if ((listed && pg_parse_axis(PyTuple_GET_ITEM(listed, i), view->rank, &r->axes[i]) < 0) ||
            parse_length(r, i, view, lengths ? PyTuple_GET_ITEM(lengths, i) : NULL, true) < 0)
            goto done;
    if (count || r->job.kind == PG_FFT_C2C)
        status = 0;
    else
        PyErr_SetString(PyExc_IndexError, "a real transform needs at least one axis");
done:
    Py_XDECREF(lengths);
    Py_XDECREF(listed);
    return status;
}

/* Sets the dtype to compute in, and the result's dtype and shape, by NumPy's rules. */
static int measure_result(pg_view *result, pg_fft *job, const pg_array *input,
                          const pg_array *out) {
    pg_dtype dtype = input->view.dtype, part = pg_real_dtype(dtype);
    if (dtype == PG_OPAQUE || (job->kind == PG_FFT_R2C && pg_is_complex(dtype))) {
        PyErr_Format(PyExc_TypeError, "this transform takes %s, not dtype %S",
                     dtype == PG_OPAQUE ? "numbers" : "real numbers (fft takes complex ones)",
                     input->descr);
        return -1;
    }
    bool is_single = (part == PG_FLOAT16 || part == PG_FLOAT32) &&
                     !(out && pg_real_dtype(out->view.dtype) == PG_FLOAT64);
    job->dtype = is_single ? PG_COMPLEX64 : PG_COMPLEX128;
    pg_view_copy(result, &input->view);
    pg_view_set_dtype(result, job->dtype);
    for (int axis = 0; axis < result->rank; axis++)
        if (job->axes >> axis & 1)
            result->shape[axis] = job->lengths[axis];
    if (pg_view_check_size(result) < 0) /* none of the transform's arrays is larger */
        return pg_raise();
    if (job->kind == PG_FFT_R2C)
        result->shape[job->halved] = pg_fft_half_length(job->lengths[job->halved]);
    if (job->kind == PG_FFT_C2R) {
        /* NumPy's irfft keeps float16, and its irfftn does not. */
        bool keeps_half = dtype == PG_FLOAT16 && job->axes == 1u << job->halved;
        pg_view_set_dtype(result, keeps_half ? PG_FLOAT16 : pg_real_dtype(job->dtype));
    }
    return 0;
}

static int check_out(pg_array *out, const pg_view *result) {
    if (pg_context_of(out) != result->storage->context)
        PyErr_SetString(PyExc_ValueError, "out is on another device than the input");
    else if (!pg_same_shape(&out->view, result))
        PyErr_Format(PyExc_ValueError, "out has the wrong shape: %s for a result of shape %s",
                     pg_format_shape(out->view.rank, out->view.shape).text,
                     pg_format_shape(result->rank, result->shape).text);
    else if (out->view.dtype == PG_OPAQUE ||
             !PyArray_CanCastTypeTo(pg_descrs[result->dtype], out->descr, NPY_SAME_KIND_CASTING))
        PyErr_Format(PyExc_TypeError, "out has dtype %S, which cannot hold a result of dtype %S",
                     out->descr, pg_descrs[result->dtype]);
    else
        return pg_array_claim(out);
    return -1;
}

/* The array that will hold the plan's result. A new one gives the plan its storage. */
static pg_array *array_of_result(pg_fft_plan *plan, pg_array *input, pg_array *out) {
    pg_view *view = plan->result;
    if (out)
        return (pg_array *)Py_NewRef(out);
    bool is_new = view != &plan->input;
    if (!is_new && pg_same_shape(view, &input->view))
        return (pg_array *)Py_NewRef(input);
    pg_array *result = is_new ? pg_array_new(pg_context_of(input), pg_descrs[view->dtype],
                                             view->rank, view->shape, NULL)
                              : pg_array_alias(input);
    if (result) {
        view->storage = result->view.storage;
        pg_view_copy(&result->view, view);
    }
    return result;
}

static int run(pg_context *context, pg_fft_plan *plan) {
    if (plan->done == plan->count)
        return 0;
    return PG_ALLOCATING_UNTIL(plan->spoilt, context, pg_fft_run(plan));
}

/* One transform over distinct axes. Completes the job, and returns a new reference. */
static pg_array *transform(pg_array *input, pg_fft *job, pg_array *out) {
    pg_context *context = pg_context_of(input);
    pg_view shaped;
    if (measure_result(&shaped, job, input, out) < 0 || (out && check_out(out, &shaped) < 0))
        return NULL;
    if (!pg_view_size(&shaped))
        return out ? (pg_array *)Py_NewRef(out)
                   : pg_array_new(context, pg_descrs[shaped.dtype], shaped.rank, shaped.shape,
                                  NULL);
    job->overwrite &= !input->readonly;
    pg_fft_plan plan;
    pg_fft_make_plan(&plan, job, &input->view, out ? &out->view : NULL, shaped.dtype);
    /* The first run stops where it needs a new result. By then it has freed what it could, which
     * keeps the peak of memory low. */
    pg_array *result = run(context, &plan) < 0 ? NULL : array_of_result(&plan, input, out);
    if (result && run(context, &plan) == 0)
        return result;
    pg_lock(context);
    pg_fft_abandon(&plan);
    pg_unlock(context);
    Py_XDECREF(result);
    return NULL;
}

/* Transforms the listed axes in NumPy's order, as many at once as are distinct: axes=(0, 1, 0)
 * takes two rounds. */
static pg_array *transform_listed(pg_array *input, const request *r) {
    pg_array *data = (pg_array *)Py_NewRef(input);
    pg_fft job = r->job;
    int done = 0;
    while (data && done < r->count) {
        double points = 1;
        job.kind = PG_FFT_C2C;
        for (job.axes = 0; done < r->count; done++) {
            int i = r->job.kind == PG_FFT_C2R ? done : r->count - 1 - done, axis = r->axes[i];
            if (job.axes >> axis & 1)
                break;
            job.axes |= 1u << axis;
            points *= (double)(job.lengths[axis] = r->lengths[i]);
            if (i == r->count - 1) {
                job.kind = r->job.kind;
                job.halved = axis;
            }
        }
        if (r->norm == NORM_ORTHO)
            job.scale /= sqrt(points);
        else if (job.inverse == (r->norm == NORM_BACKWARD))
            job.scale /= points;
        Py_SETREF(data, transform(data, &job, done == r->count ? r->out : NULL));
        /* The next round reads an array of our own. */
        job.overwrite = true;
        job.scale = 1;
    }
    return data;
}

/* The input on the device, with the request's `out`, `overwrite` and `stream` set. */
static pg_array *parse_arrays(request *r, PyObject *a, PyObject *out, PyObject *overwrite,
                              PyObject *stream) {
    r->out = NULL;
    if ((out && !(r->out = pg_expect_array(out, "out"))) ||
        pg_parse_flag(overwrite, &r->job.overwrite) < 0)
        return NULL;
    pg_array *input = pg_as_array(a, out ? pg_context_of(r->out) : NULL);
    if (input && !(r->job.stream = pg_parse_stream(stream, pg_context_of(input))))
        Py_CLEAR(input);
    r->job.overwrite |= PyArray_Check(a); /* nobody else sees the upload */
    return input;
}

/* `rank` is 1, 2, or 0 for any. */
static pg_array *numpy_transform(const pg_signature *signature, pg_fft_kind kind, bool inverse,
                                 int rank, PG_FASTCALL) {
    PyObject *given[6];
    request r;
    r.job = (pg_fft){.kind = kind, .inverse = inverse, .scale = 1};
    pg_array *input, *result = NULL;
    if (pg_parse(signature, PG_ARGUMENTS, given) < 0 || parse_norm(given[3], &r.norm) < 0 ||
        !(input = parse_arrays(&r, given[0], given[4], given[5], NULL)))
        return NULL;
    /* Here None differs from the default: fft2(a, axes=None) is fftn(a), and fft refuses it. */
    PyObject *axes = given[2];
    if (!axes && rank && (nargs > 2 || kwnames))
        axes = pg_argument(2, signature->names[2], PG_ARGUMENTS);
    if (rank == 2 && axes)
        rank = 0;
    if ((rank == 1 ? parse_one_axis(&r, &input->view, given[1], axes)
                   : parse_many_axes(&r, &input->view, given[1], given[2], rank)) == 0)
        result = transform_listed(input, &r);
    Py_DECREF(input);
    return result;
}

#define ONE_AXIS "n=None, axis=-1"
#define TWO_AXES "s=None, axes=(-2, -1)"
#define ANY_AXES "s=None, axes=None"
/* The names of those two parameters, by rank. */
#define NAMES_1 "n", "axis"
#define NAMES_2 "s", "axes"
#define NAMES_0 NAMES_2

/* Name, kind, whether it is an inverse, rank, parameters, summary. */
#define TRANSFORMS(X)                                                                              \
    X(fft, C2C, false, 1, ONE_AXIS, "The discrete Fourier transform along one axis.")              \
    X(fft2, C2C, false, 2, TWO_AXES, "The discrete Fourier transform over two axes.")              \
    X(fftn, C2C, false, 0, ANY_AXES, "The discrete Fourier transform over any axes.")              \
    X(ifft, C2C, true, 1, ONE_AXIS, "The inverse of fft.")                                         \
    X(ifft2, C2C, true, 2, TWO_AXES, "The inverse of fft2.")                                       \
    X(ifftn, C2C, true, 0, ANY_AXES, "The inverse of fftn.")                                       \
    X(rfft, R2C, false, 1, ONE_AXIS, "fft of real data, without the negative frequencies.")        \
    X(rfft2, R2C, false, 2, TWO_AXES, "fft2 of real data, with the last of the axes halved.")      \
    X(rfftn, R2C, false, 0, ANY_AXES, "fftn of real data, with the last of the axes halved.")      \
    X(irfft, C2R, true, 1, ONE_AXIS, "The inverse of rfft; n is the length of the result.")        \
    X(irfft2, C2R, true, 2, TWO_AXES, "The inverse of rfft2; s is the shape of the result.")       \
    X(irfftn, C2R, true, 0, ANY_AXES, "The inverse of rfftn; s is the shape of the result.")

#define X(name, kind, inverse, rank, parameters, summary)                                          \
    static pg_array *name(PyObject *Py_UNUSED(module), PG_FASTCALL) {                              \
        static const pg_signature signature = {                                                    \
            #name, 1, 5, {"a", NAMES_##rank, "norm", "out", "overwrite_x"}};                       \
        return numpy_transform(&signature, PG_FFT_##kind, inverse, rank, PG_ARGUMENTS);            \
    }
TRANSFORMS(X)
#undef X

static pg_array *scaled_transform(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "scaled_transform",
        4,
        9,
        {"a", "axes", "inverse", "scale", "s", "out", "stream", "overwrite_x", "to_real"}};
    PyObject *given[9];
    request r;
    r.job = (pg_fft){.hermitian = true};
    bool to_real;
    pg_array *input, *result = NULL;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 ||
        pg_parse_flag(given[2], &r.job.inverse) < 0 || pg_parse_flag(given[8], &to_real) < 0 ||
        ((r.job.scale = PyFloat_AsDouble(given[3])) == -1 && PyErr_Occurred()) ||
        !(input = parse_arrays(&r, given[0], given[5], given[7], given[6])))
        return NULL;
    r.job.kind = to_real ? PG_FFT_C2R : PG_FFT_C2C;
    r.norm = r.job.inverse ? NORM_FORWARD : NORM_BACKWARD; /* whichever does not divide */
    if (parse_many_axes(&r, &input->view, given[4], given[1], 0) == 0)
        result = transform_listed(input, &r);
    Py_DECREF(input);
    return result;
}

/* Short lines are worth a compile only if there are many. */
static bool suits_trigonometric(const pg_view *view, int axis, pg_dtype dtype) {
    enum { MIN_LENGTH = 16, MIN_SIZE_OF_SHORT_LINES = 1 << 16 };
    int64_t length = view->shape[axis], size = pg_view_size(view);
    return size && length % 2 == 0 && (length >= MIN_LENGTH || size >= MIN_SIZE_OF_SHORT_LINES) &&
           pg_can_transform(view->storage->context, length, dtype, true,
                            view->strides[axis] == view->itemsize);
}

static PyObject *trigonometric(PyObject *Py_UNUSED(module), PG_FASTCALL) {
    static const pg_signature signature = {
        "trigonometric", 6, 6, {"a", "axis", "sine", "type_3", "orthogonal", "scale"}};
    PyObject *given[6];
    pg_array *a;
    int axis;
    bool sine, type_3, orthogonal;
    double scale;
    if (pg_parse(&signature, PG_ARGUMENTS, given) < 0 || !(a = pg_expect_numbers(given[0], "a")) ||
        pg_parse_axis(given[1], a->view.rank, &axis) < 0 || pg_parse_flag(given[2], &sine) < 0 ||
        pg_parse_flag(given[3], &type_3) < 0 || pg_parse_flag(given[4], &orthogonal) < 0 ||
        ((scale = PyFloat_AsDouble(given[5])) == -1 && PyErr_Occurred()))
        return NULL;
    bool is_single = a->view.dtype == PG_FLOAT16 || a->view.dtype == PG_FLOAT32;
    pg_dtype dtype = is_single ? PG_COMPLEX64 : PG_COMPLEX128;
    pg_array *result = pg_array_new_like(a, pg_descrs[pg_real_dtype(dtype)], 'K');
    if (result && !suits_trigonometric(&result->view, axis, dtype)) {
        Py_DECREF(result);
        Py_RETURN_NONE;
    }
    pg_transform kind = PG_TRANSFORM_COSINE + sine * PG_AS_SINE + type_3 * PG_AS_TYPE_3 +
                        orthogonal * PG_AS_ORTHOGONAL;
    return (PyObject *)PG_FILLED(
        result, pg_record_transform(kind, &a->view, axis, dtype, scale, &result->view));
}

int pg_fft_init(PyObject *module) {
    static PyMethodDef functions[] = {
#define X(name, kind, inverse, rank, parameters, summary)                                          \
    PG_METHOD(#name, name,                                                                         \
              #name "($module, a, " parameters ", norm=None, out=None, *, overwrite_x=False)"      \
                    "\n--\n\n" summary "\n\nWith overwrite_x, the input may be destroyed."),
        TRANSFORMS(X)
#undef X
            PG_METHOD("scaled_transform", scaled_transform,
                      "scaled_transform($module, a, axes, inverse, scale, s=None, out=None, "
                      "stream=None, overwrite_x=False, to_real=False)\n--\n\n"
                      "The plain sum of a complex transform, times scale. With to_real, the input "
                      "is half of a real array's spectrum."),
        PG_METHOD("trigonometric", trigonometric,
                  "trigonometric($module, a, axis, sine, type_3, orthogonal, scale)\n--\n\n"
                  "A real array's cosine or sine transform of type 2 or 3, times scale. None if "
                  "the tape cannot take its lines."),
        {0},
    };
    return PyModule_AddFunctions(module, functions);
}
