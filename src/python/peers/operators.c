/* The operators of a peer's arrays.
 *
 * The peer's rules hold if each operand is one of its arrays or a number. With any other operand,
 * the operator follows NumPy and gives a plain array. */
#include "python/peers/peers.h"

static bool is_number(PyObject *object) {
    return pg_is_number(object) || PyArray_IsZeroDim(object);
}

static const pg_peer_rules *shared_rules(PyObject *left, PyObject *right) {
    const pg_peer_rules *first = pg_rules_of(left);
    const pg_peer_rules *second = Py_IS_TYPE(right, Py_TYPE(left)) ? first : pg_rules_of(right);
    if (first == second)
        return first;
    return is_number(first ? right : left) ? (first ? first : second) : NULL;
}

static pg_array *array_or_null(PyObject *object) {
    return pg_is_array(object) ? (pg_array *)object : NULL;
}

/* The one array among two operands, or the first. */
static pg_array *leading_array(PyObject *left, PyObject *right) {
    return (pg_array *)(pg_is_array(left) ? left : right);
}

static int refuse_mixed_orders(PyObject *left, PyObject *right) {
    return leading_array(left, right)->view.rank < 2
               ? 0
               : pg_refuse_mixed_orders((PyObject *[]){left, right}, 2, true);
}

static bool holds_truths(PyObject *object) {
    const pg_array *array = (pg_array *)object;
    return pg_is_array(object) ? array->mask || array->view.dtype == PG_BOOL
                               : PyBool_Check(object) || PyArray_IsScalar(object, Bool);
}

/* Whether masks give a mask, where NumPy's bools would give bools. */
static bool keeps_masks(pg_operation operation) {
    return pg_is_bitwise(operation) || operation == PG_OP_MULTIPLY || operation == PG_OP_ADD;
}

static pg_mask_kind kind_of_result(const pg_peer_rules *rules, pg_operation operation,
                                   PyObject *left, PyObject *right) {
    if (!keeps_masks(operation) || !holds_truths(left) || !holds_truths(right))
        return PG_NO_MASK;
    return operation == PG_OP_ADD || pg_mask_kind_of(left) == PG_MASK_DOUBTFUL ||
                   pg_mask_kind_of(right) == PG_MASK_DOUBTFUL
               ? PG_MASK_DOUBTFUL
               : pg_peers_mask_kind(rules);
}

/* An operation that gives bools, as a mask. */
static PyObject *mask_from(const pg_peer_rules *rules, pg_operation operation, PyObject *left,
                           PyObject *right) {
    const pg_array *first = leading_array(left, right), *last = leading_array(right, left);
    if (pg_refuse_structs(first) < 0 || pg_refuse_structs(last) < 0)
        return NULL;
    PyArray_Descr *descr = rules->mask_descr ? (PyArray_Descr *)Py_NewRef(rules->mask_descr)
                           : first->descr == last->descr
                               ? (PyArray_Descr *)Py_NewRef(first->descr)
                               : PyArray_PromoteTypes(first->descr, last->descr);
    if (!descr)
        return NULL;
    PyObject *result;
    if (pg_same_shape(&first->view, &last->view)) { /* write numbers, and convert no bools */
        pg_array *out = pg_array_new_like(first, descr, 'K');
        result = out ? pg_operate(operation, left, right, out) : NULL;
        Py_XDECREF(out);
    } else {
        result = pg_operate(operation, left, right, NULL);
    }
    result = pg_adopt_as_mask(rules, result, descr);
    Py_DECREF(descr);
    return result;
}

/* An operand of a comparison with an array, in the precision that the peer gives it. */
static PyObject *as_compared(const pg_peer_rules *rules, PyObject *operand, const pg_array *array) {
    if (pg_real_dtype(array->view.dtype) != PG_FLOAT32)
        return Py_NewRef(operand);
    if (!rules->compares_in_double)
        return PyArray_IsScalar(operand, Floating) || PyArray_IsScalar(operand, Integer)
                   ? PyNumber_Float(operand)
                   : Py_NewRef(operand);
    double value = PyFloat_CheckExact(operand) ? PyFloat_AS_DOUBLE(operand) : 0;
    return (float)value == value ? Py_NewRef(operand)
                                 : PyArray_Scalar(&value, pg_descrs[PG_FLOAT64], NULL);
}

static PyObject *compare(PyObject *left, PyObject *right, int comparison) {
    const pg_peer_rules *rules = shared_rules(left, right);
    if (!rules)
        return pg_array_type->tp_richcompare(left, right, comparison);
    if (refuse_mixed_orders(left, right) < 0 ||
        !(right = as_compared(rules, right, (pg_array *)left)))
        return NULL;
    PyObject *result = mask_from(rules, pg_comparison(comparison), left, right);
    Py_DECREF(right);
    return result;
}

static bool holds_integers(PyObject *object) {
    const pg_array *array = array_or_null(object);
    return array ? pg_is_integer(array->view.dtype)
                 : PyLong_Check(object) || PyArray_IsScalar(object, Integer);
}

/* C's division, as (left - fmod(left, right)) // right. That is exact, so nothing is floored. */
static PyObject *truncated_quotient(PyObject *left, PyObject *right, pg_array *out) {
    PyObject *result = pg_call_ufunc(PG_OP_FMOD, (PyObject *[]){left, right}, NULL);
    if (result && !holds_integers(result)) { /* int64 and uint64 meet in float64 */
        Py_DECREF(result);
        return pg_operate(PG_OP_DIVIDE, left, right, out);
    }
    if (result)
        Py_SETREF(result, pg_operate(PG_OP_SUBTRACT, left, result, NULL));
    if (result)
        Py_SETREF(result, pg_operate(PG_OP_FLOOR_DIVIDE, result, right, out));
    return result;
}

/* PyCUDA refuses to divide integers by a number, so that stays a true division. */
static PyObject *calculate(const pg_peer_rules *rules, pg_operation operation, PyObject *left,
                           PyObject *right, pg_array *out) {
    if (operation == PG_OP_DIVIDE && rules->c_arithmetic && pg_is_array(right) &&
        holds_integers(left) && holds_integers(right))
        return truncated_quotient(left, right, out);
    if (!pg_is_bitwise(operation) || !rules->bitwise_masks)
        return pg_operate(operation, left, right, out);
    return pg_call_ufunc(operation, (PyObject *[]){left, right}, out);
}

/* Both peers answer `a + 0`, `0 + a`, `a - 0` and `a / 1` with a copy, for any type of number. */
static int is_answered_by_copy(pg_operation operation, PyObject *left, PyObject *right) {
    PyObject *number = operation == PG_OP_ADD && pg_is_array(right) ? left : right;
    if (!pg_is_number(number) ||
        (operation != PG_OP_ADD && operation != PG_OP_SUBTRACT && operation != PG_OP_DIVIDE))
        return 0;
    return PyObject_RichCompareBool(number, operation == PG_OP_DIVIDE ? Py_True : Py_False, Py_EQ);
}

static PyObject *new_result(const pg_peer_rules *rules, pg_operation operation, PyObject *left,
                            PyObject *right) {
    pg_mask_kind kind = kind_of_result(rules, operation, left, right);
    if (kind && pg_is_bitwise(operation) && !rules->bitwise_masks)
        return mask_from(rules,
                         operation == PG_OP_BITWISE_AND  ? PG_OP_LOGICAL_AND
                         : operation == PG_OP_BITWISE_OR ? PG_OP_LOGICAL_OR
                                                         : PG_OP_LOGICAL_XOR,
                         left, right);
    pg_array *array = leading_array(left, right);
    pg_array *result = (pg_array *)calculate(rules, operation, left, right, NULL);
    if (result && result->view.dtype != array->view.dtype) {
        int copies = is_answered_by_copy(operation, left, right);
        if (copies)
            Py_SETREF(result, copies < 0 ? NULL : pg_array_astype(array, array->descr, 'K'));
    }
    if (result && kind && result->view.dtype != PG_BOOL)
        pg_set_mask_kind(result, kind);
    return pg_adopt(rules, (PyObject *)result);
}

/* Where NumPy would refuse to narrow the result, a peer narrows the operand. */
static bool narrows_operand(const pg_peer_rules *rules, pg_operation operation,
                            const pg_array *target, const pg_array *operand) {
    bool scales = operation == PG_OP_MULTIPLY || operation == PG_OP_DIVIDE;
    return operand && operand->view.dtype != target->view.dtype &&
           (pg_is_integer(target->view.dtype) || target->view.dtype == PG_BOOL) &&
           !pg_is_complex(operand->view.dtype) &&
           (operation == PG_OP_ADD || operation == PG_OP_SUBTRACT ||
            (scales && rules->c_arithmetic));
}

static PyObject *update(const pg_peer_rules *rules, pg_operation operation, PyObject *left,
                        PyObject *right) {
    pg_array *target = (pg_array *)left;
    pg_mask_kind kind = target->mask ? kind_of_result(rules, operation, left, right) : PG_NO_MASK;
    PyObject *operand = narrows_operand(rules, operation, target, array_or_null(right))
                            ? (PyObject *)pg_array_astype((pg_array *)right, target->descr, 'K')
                            : Py_NewRef(right);
    PyObject *result = operand ? calculate(rules, operation, left, operand, target) : NULL;
    Py_XDECREF(operand);
    if (result) {
        pg_set_mask_kind(target, kind);
    } else if (target->is_scalar && (PyErr_ExceptionMatches(PyExc_TypeError) ||
                                     PyErr_ExceptionMatches(PyExc_ValueError))) {
        /* A 0-d array that cannot hold the result gives way to it, as NumPy's scalars do. */
        PyErr_Clear();
        result = new_result(rules, operation, left, right);
    }
    return result;
}

/* Whether it is arithmetic on which every peer agrees with NumPy: floats that are no mask, with
 * a Python int or float, or as a vector with another of the peer's arrays. */
static bool is_ordinary(pg_operation operation, PyObject *left, PyObject *right) {
    const pg_array *array = array_or_null(left);
    return (operation == PG_OP_ADD || operation == PG_OP_SUBTRACT || operation == PG_OP_MULTIPLY) &&
           array && array->view.dtype >= PG_FLOAT16 && !array->mask && !array->is_scalar &&
           (PyFloat_CheckExact(right) || PyLong_CheckExact(right) ||
            (Py_IS_TYPE(right, Py_TYPE(left)) && array->view.rank < 2));
}

/* With an operand that is not the peer's, a mask stands for its bools, as in NumPy's functions. */
static PyObject *by_numpys_rules(pg_operation operation, PyObject *left, PyObject *right,
                                 pg_array *out) {
    if (!pg_is_sure_mask(left) && !pg_is_sure_mask(right))
        return pg_operate(operation, left, right, out);
    bool stays_mask = out && pg_is_sure_mask(left) && keeps_masks(operation) && holds_truths(right);
    pg_mask_kind kind =
        pg_mask_kind_of(right) == PG_MASK_DOUBTFUL ? PG_MASK_DOUBTFUL : pg_mask_kind_of(left);
    PyObject *plain = pg_convert_each(pg_unmasked, (PyObject *[]){left, right}, 2);
    PyObject *result =
        plain ? pg_operate(operation, PyTuple_GET_ITEM(plain, 0), PyTuple_GET_ITEM(plain, 1), out)
              : NULL;
    if (result && stays_mask)
        pg_set_mask_kind(out, kind);
    Py_XDECREF(plain);
    return result;
}

static PyObject *binary(pg_operation operation, PyObject *left, PyObject *right, bool in_place) {
    if (is_ordinary(operation, left, right)) {
        PyObject *result = pg_call_ufunc(operation, (PyObject *[]){left, right},
                                         in_place ? (pg_array *)left : NULL);
        return in_place ? result : pg_adopt(pg_rules_of(left), result);
    }
    const pg_peer_rules *rules = shared_rules(left, right);
    if (!rules)
        return by_numpys_rules(operation, left, right, in_place ? pg_in_place_target(left) : NULL);
    if (refuse_mixed_orders(left, right) < 0)
        return NULL;
    return (in_place ? update : new_result)(rules, operation, left, right);
}

#define X(slot, operation)                                                                         \
    static PyObject *peer_##slot(PyObject *left, PyObject *right) {                                \
        return binary(PG_OP_##operation, left, right, false);                                      \
    }                                                                                              \
    static PyObject *peer_in_place_##slot(PyObject *left, PyObject *right) {                       \
        return binary(PG_OP_##operation, left, right, true);                                       \
    }
PG_BINARY_OPERATORS(X)
#undef X

static PyObject *peer_power(PyObject *left, PyObject *right, PyObject *modulus) {
    return modulus == Py_None ? binary(PG_OP_POWER, left, right, false)
                              : Py_NewRef(Py_NotImplemented);
}

static PyObject *peer_in_place_power(PyObject *left, PyObject *right,
                                     PyObject *Py_UNUSED(modulus)) {
    return binary(PG_OP_POWER, left, right, true);
}

static PyObject *peer_divmod(PyObject *left, PyObject *right) {
    return pg_adopt(shared_rules(left, right), pg_array_type->tp_as_number->nb_divmod(left, right));
}

static PyObject *peer_positive(PyObject *self) { return Py_NewRef(self); }

static PyObject *peer_negative(PyObject *self) {
    return pg_adopt(pg_rules_of(self), pg_call_ufunc(PG_OP_NEGATIVE, &self, NULL));
}

static PyObject *peer_absolute(PyObject *self) {
    return pg_adopt_elements(pg_rules_of(self), pg_call_ufunc(PG_OP_ABSOLUTE, &self, NULL), self);
}

static PyObject *peer_invert(PyObject *self) {
    const pg_peer_rules *rules = pg_rules_of(self);
    if (rules && !rules->bitwise_masks && pg_mask_kind_of(self))
        return mask_from(rules, PG_OP_EQUAL, self, Py_False);
    return pg_adopt_elements(rules, pg_call_ufunc(PG_OP_INVERT, &self, NULL), self);
}

// clang-format off
const PyType_Slot pg_peer_operator_slots[] = {
#define X(slot, operation) {Py_nb_##slot, peer_##slot}, {Py_nb_inplace_##slot, peer_in_place_##slot},
    PG_BINARY_OPERATORS(X)
#undef X
    {Py_nb_power, peer_power},
    {Py_nb_inplace_power, peer_in_place_power},
    {Py_nb_divmod, peer_divmod},
    {Py_nb_positive, peer_positive},
    {Py_nb_negative, peer_negative},
    {Py_nb_absolute, peer_absolute},
    {Py_nb_invert, peer_invert},
    {Py_tp_richcompare, compare},
    {0},
};
// clang-format on

/* NumPy's ufuncs, where an operator has one. */
static PyObject *numpy_ufuncs[PG_OPERATION_COUNT], *plain_array_ufunc;

#define X(slot, operation) PG_OP_##operation,
static const pg_operation arithmetic[] = {PG_BINARY_OPERATORS(X) PG_OP_POWER};
#undef X

/* A NumPy scalar on the left of an operator calls a ufunc, and not the reflected operator. */
PyObject *pg_peer_array_ufunc(PyObject *self, PG_FASTCALL) {
    static const int reflected[] = {[Py_LT] = Py_GT, [Py_LE] = Py_GE, [Py_EQ] = Py_EQ,
                                    [Py_NE] = Py_NE, [Py_GT] = Py_LT, [Py_GE] = Py_LE};
    if (nargs == 4 && !kwnames && args[3] == self && PyArray_CheckScalar(args[2]) &&
        PyUnicode_Check(args[1]) && !PyUnicode_CompareWithASCIIString(args[1], "__call__")) {
        for (size_t i = 0; i < PG_COUNT(arithmetic); i++)
            if (args[0] == numpy_ufuncs[arithmetic[i]])
                return binary(arithmetic[i], args[2], self, false);
        for (int comparison = Py_LT; comparison <= Py_GE; comparison++)
            if (args[0] == numpy_ufuncs[pg_comparison(comparison)])
                return compare(self, args[2], reflected[comparison]);
    }
    return pg_call_descriptor(plain_array_ufunc, self, PG_ARGUMENTS);
}

static int find_numpy_ufunc(pg_operation operation) {
    return pg_import(&numpy_ufuncs[operation], "numpy", pg_operations[operation].name) ? 0 : -1;
}

int pg_peer_operators_init(PyObject *Py_UNUSED(module)) {
    for (size_t i = 0; i < PG_COUNT(arithmetic); i++)
        if (find_numpy_ufunc(arithmetic[i]) < 0)
            return -1;
    for (int comparison = Py_LT; comparison <= Py_GE; comparison++)
        if (find_numpy_ufunc(pg_comparison(comparison)) < 0)
            return -1;
    plain_array_ufunc = PyObject_GetAttrString((PyObject *)pg_array_type, "__array_ufunc__");
    return plain_array_ufunc ? 0 : -1;
}
