/* Calling an elementwise operation on Python objects, with NumPy's broadcasting and promotion. */
#include "python/compute/compute.h"

#include <math.h>

bool pg_is_operand(PyObject *object) {
    return pg_is_array(object) || pg_is_number(object) || PyArray_Check(object) ||
           PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
}

PyObject *pg_type_object(int type) {
    PyTypeObject *weak[] = {&PyLong_Type, &PyFloat_Type, &PyComplex_Type};
    return type < PG_DTYPE_COUNT ? (PyObject *)pg_descrs[type]
                                 : (PyObject *)weak[type - PG_WEAK_INT];
}

int pg_parse_operation(PyObject *name, int flag) {
    const char *text = PyUnicode_AsUTF8(name);
    for (int operation = PG_OPERATION_COUNT - 1; text && operation >= 0; operation--)
        if (pg_operations[operation].flags & flag && !strcmp(pg_operations[operation].name, text))
            return operation;
    if (text)
        PyErr_Format(PyExc_ValueError, "there is no operation %R of this kind", name);
    return -1;
}

static int weak_type(PyObject *object) {
    return PyFloat_CheckExact(object)     ? PG_WEAK_FLOAT
           : PyLong_CheckExact(object)    ? PG_WEAK_INT
           : PyComplex_CheckExact(object) ? PG_WEAK_COMPLEX
                                          : -1;
}

/* Whether it may have a mask or labels, which a ufunc would heed. */
static bool is_foreign(PyObject *object) {
    return !pg_is_array(object) && !PyArray_CheckExact(object) && !PyList_Check(object) &&
           !PyTuple_Check(object) && !pg_is_number(object);
}

static int check_foreign(const pg_operands *operands, int i) {
    if (!is_foreign(operands->objects[i]))
        return 0;
    PyObject *check = PG_PYTHON(host_objects, check_operands);
    return pg_status_of(check ? PyObject_Vectorcall(check, operands->objects + i,
                                                    (size_t)(operands->count - i), NULL)
                              : NULL);
}

static int numpy_scalar_type(PyObject *object) {
    int dtype = PG_DTYPE_COUNT - 1;
    while (dtype >= 0 && !pg_is_scalar_of(object, (pg_dtype)dtype))
        dtype--;
    return dtype;
}

static bool is_host_number(PyObject *object) {
    return PyFloat_Check(object) || PyLong_Check(object) || PyComplex_Check(object) ||
           PyArray_IsZeroDim(object) || PyArray_IsScalar(object, Generic);
}

/* A number stays on the host and travels as a kernel argument. */
static int parse_host_operand(pg_operands *operands, int i) {
    PyObject **object = &operands->objects[i];
    if ((operands->types[i] = numpy_scalar_type(*object)) >= 0)
        return 0;
    if (check_foreign(operands, i) < 0)
        return -1;
    if (!is_host_number(*object) || (PyArray_Check(*object) && !PyArray_CheckExact(*object))) {
        Py_SETREF(*object, (PyObject *)pg_as_array(*object, operands->context));
        return *object ? 0 : -1;
    }
    Py_SETREF(*object, PyArray_Return((PyArrayObject *)PyArray_FROM_O(*object)));
    if (!*object)
        return -1;
    PyArray_Descr *descr = PyArray_DescrFromObject(*object, NULL);
    operands->types[i] = descr ? pg_parse_dtype((PyObject *)descr, PG_BOOL) : -1;
    Py_XDECREF(descr);
    return operands->types[i] < 0 ? -1 : 0;
}

static bool gives_way(PyObject *object) {
    return pg_is_array(object) && ((pg_array *)object)->gives_way;
}

bool pg_stands_for_number(PyObject *object) { return weak_type(object) >= 0 || gives_way(object); }

/* Only beside floats: a narrow integer dtype would need the value, to check that it fits. */
static void give_way_to_floats(pg_operands *operands) {
    bool has_floats = false;
    for (int i = 0; i < operands->count; i++)
        has_floats |= operands->types[i] < PG_DTYPE_COUNT && !gives_way(operands->objects[i]) &&
                      operands->types[i] != PG_BOOL && !pg_is_integer(operands->types[i]);
    for (int i = 0; has_floats && i < operands->count; i++)
        if (gives_way(operands->objects[i]))
            operands->types[i] = pg_is_integer(operands->types[i])   ? PG_WEAK_INT
                                 : pg_is_complex(operands->types[i]) ? PG_WEAK_COMPLEX
                                                                     : PG_WEAK_FLOAT;
}

static int note_array(pg_operands *operands, int i) {
    pg_array *array = (pg_array *)operands->objects[i];
    operands->views[i] = &array->view;
    operands->types[i] = (int)array->view.dtype;
    return pg_refuse_structs(array);
}

int pg_operands_parse(pg_operands *operands, PyObject *const *objects, int count,
                      const pg_array *out) {
    operands->context = out ? pg_context_of(out) : NULL;
    operands->count = 0;
    bool all_weak = true, has_others = false, any_gives_way = false;
    for (int i = 0; i < count; i++) {
        operands->objects[operands->count++] = Py_NewRef(objects[i]);
        if (pg_is_array(objects[i])) {
            const pg_array *array = (pg_array *)objects[i];
            operands->context = operands->context ? operands->context : pg_context_of(array);
            any_gives_way |= array->gives_way;
            all_weak = false;
            if (note_array(operands, i) < 0)
                return -1;
        } else {
            operands->views[i] = NULL;
            has_others |= (operands->types[i] = weak_type(objects[i])) < 0;
        }
    }
    if (!operands->context && !(operands->context = pg_current_context()))
        return -1;
    all_weak &= !has_others;
    for (int i = 0; (has_others || all_weak) && i < count; i++)
        if ((operands->types[i] < 0 || all_weak) &&
            (parse_host_operand(operands, i) < 0 ||
             (pg_is_array(operands->objects[i]) && note_array(operands, i) < 0)))
            return -1;
    if (any_gives_way)
        give_way_to_floats(operands);
    return 0;
}

void pg_operands_release(pg_operands *operands) {
    for (int i = 0; i < operands->count; i++)
        Py_XDECREF(operands->objects[i]);
}

static int fail_to_broadcast(const pg_view *const *views, int count, const pg_array *out) {
    char shapes[PG_MAX_ARITY * sizeof(pg_shape_text) + 1];
    size_t used = shapes[0] = '\0';
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(shapes + used, sizeof shapes - used, " %s",
                                 pg_format_shape(views[i]->rank, views[i]->shape).text);
    PyErr_Format(PyExc_ValueError, "operands could not be broadcast together with shapes%s%s%s",
                 shapes, out ? " into an output of shape " : "",
                 out ? pg_format_shape(out->view.rank, out->view.shape).text : "");
    return -1;
}

/* What the operands broadcast to, with `out` if that is given. */
typedef struct {
    int rank, count;
    const pg_view *views[PG_MAX_ARITY]; /* of the arrays among them */
    int64_t shape[PG_MAX_RANK];
} common_shape;

static inline int broadcast(common_shape *common, const pg_operands *operands,
                            const pg_array *out) {
    const pg_view *model = out ? &out->view : NULL;
    bool are_alike = true; /* each has the model's shape, or no axes */
    int count = 0;
    for (int i = 0; i < operands->count; i++) {
        const pg_view *view = operands->views[i];
        if (!view)
            continue;
        common->views[count++] = view;
        if (!model)
            model = view->rank ? view : NULL;
        else if (view->rank)
            are_alike &= pg_same_shape(view, model);
    }
    common->count = count;
    common->rank = model ? model->rank : 0;
    for (int axis = 0; axis < common->rank; axis++)
        common->shape[axis] = model->shape[axis];
    if (are_alike)
        return 0;
    bool fits = true;
    for (int i = 0; i < count; i++)
        fits &= pg_broadcast_shape(&common->rank, common->shape, common->views[i]);
    if (out)
        fits &= common->rank == out->view.rank &&
                pg_same_extents(common->shape, out->view.shape, common->rank);
    return fits ? 0 : fail_to_broadcast(common->views, count, out);
}

static inline pg_array *compute_new(pg_operation operation, const pg_operands *operands,
                                    const pg_input *inputs, pg_dtype dtype,
                                    const common_shape *common) {
    int rank = common->rank, axes[PG_MAX_RANK];
    if (rank > 1)
        pg_common_order(common->views, common->count, rank, axes);
    pg_array *result = pg_array_computed(operands->context, pg_descrs[dtype], rank, common->shape,
                                         rank > 1 ? axes : NULL, operation, inputs);
    if (!result)
        return NULL;
    result->is_scalar = rank == 0;
    for (int i = 0; rank > 1 && i < operands->count; i++)
        result->began_as_fortran |=
            operands->views[i] && ((pg_array *)operands->objects[i])->began_as_fortran;
    return result;
}

static bool is_comparison(pg_operation operation) {
    return operation >= PG_OP_LESS && operation <= PG_OP_NOT_EQUAL;
}

/* NumPy compares integers with a Python int of any size. One outside their range is as good as an
 * infinity of its sign. */
static int compare_with_infinity(pg_input *inputs, int i, PyObject *integer) {
    PyErr_Clear();
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    inputs[0].dtype = inputs[1].dtype = PG_FLOAT64;
    inputs[i].value.float64[0] = (overflow ? overflow : value) < 0 ? -INFINITY : INFINITY;
    return 0;
}

static int convert_numbers(pg_operation operation, const pg_operands *operands, pg_input *inputs) {
    for (int i = 0; i < operands->count; i++) {
        if (operands->views[i] ||
            pg_convert_scalar(operands->objects[i], inputs[i].dtype, &inputs[i].value) == 0)
            continue;
        if (!is_comparison(operation) || !operands->views[!i] || !pg_is_integer(inputs[i].dtype) ||
            !PyErr_ExceptionMatches(PyExc_OverflowError))
            return -1;
        return compare_with_infinity(inputs, i, operands->objects[i]);
    }
    return 0;
}

/* pow costs as much as fifty multiplications, and most exponents are one of a few. */
static int specialise_power(pg_operation *operation, PyObject *exponent, pg_dtype dtype) {
    static const struct {
        double exponent;
        pg_operation operation;
    } cheaper[] = {
        {2, PG_OP_SQUARE},
        {0.5, PG_OP_SQRT},
        {-1, PG_OP_RECIPROCAL},
        {1, PG_OP_POSITIVE},
#define PG_FIXED_POWER(constant, halves, cost) {(halves) / 2.0, PG_OP_##constant},
#include "engine/fixed_powers.def"
#undef PG_FIXED_POWER
    };
    if (PyComplex_Check(exponent) || PyArray_IsScalar(exponent, ComplexFloating))
        return 0;
    double value = PyFloat_AsDouble(exponent);
    if (value < 0 && pg_is_integer(dtype) && !PyErr_Occurred())
        PyErr_SetString(PyExc_ValueError, "Integers to negative integer powers are not allowed.");
    if (PyErr_Occurred())
        return -1;
    /* For other exponents, complex pow differs at zeros and infinities. */
    if (pg_is_complex(dtype) && !(value == 1 || value == 2 || value == 3 || value == 4))
        return 0;
    for (size_t i = 0; i < PG_COUNT(cheaper) && *operation == PG_OP_POWER; i++)
        if (cheaper[i].exponent == value)
            *operation = cheaper[i].operation;
    return 0;
}

/* A real factor stays real, which spares a complex product most of its instructions. */
static void specialise_complex_product(pg_operation *operation, const pg_operands *operands,
                                       pg_input *inputs) {
    for (int i = 0; i < operands->count && *operation == PG_OP_MULTIPLY; i++) {
        int type = operands->types[i];
        if (type < PG_DTYPE_COUNT ? !pg_is_complex(type) : type != PG_WEAK_COMPLEX) {
            inputs[i].dtype = pg_real_dtype(inputs[i].dtype);
            *operation = PG_OP_SCALE;
        }
    }
}

pg_array *pg_apply(pg_operation operation, const pg_operands *operands, const uint8_t *input_dtypes,
                   pg_dtype result, pg_array *out) {
    pg_input inputs[PG_MAX_ARITY];
    for (int i = 0; i < operands->count; i++)
        inputs[i] = (pg_input){.kind = operands->views[i] ? PG_INPUT_ARRAY : PG_INPUT_SCALAR,
                               .dtype = input_dtypes[i],
                               .view = operands->views[i]};
    if (convert_numbers(operation, operands, inputs) < 0 ||
        (operation == PG_OP_POWER && !operands->views[1] &&
         specialise_power(&operation, operands->objects[1], result) < 0))
        return NULL;
    if (operation == PG_OP_MULTIPLY && pg_is_complex(result))
        specialise_complex_product(&operation, operands, inputs);
    common_shape common;
    if (broadcast(&common, operands, out) < 0)
        return NULL;
    if (!out)
        return compute_new(operation, operands, inputs, result, &common);
    if (pg_array_claim(out) < 0 ||
        PG_ALLOCATING(operands->context, pg_record(operation, inputs, result, &out->view)) < 0)
        return NULL;
    return (pg_array *)Py_NewRef(out);
}
