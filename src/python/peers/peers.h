/* Arrays that follow the rules of a peer, such as PyCUDA, where those differ from NumPy's.
 *
 * Each peer has a subclass of PeerArray, which pygpu/_peers/arrays.py registers with a set of
 * rules. Its operators and methods call GPUArray's, and then adopt the result: they change its type
 * to that subclass. */
#ifndef PG_PEERS_H
#define PG_PEERS_H

#include "python/compute/compute.h"

typedef struct {
    PyTypeObject *type;
    /* The dtype of comparisons, or NULL for that of their operands. */
    PyArray_Descr *mask_descr;
    /* `&`, `|`, `^` and `~` work on the bits of a mask, whose lowest is then its truth. */
    bool bitwise_masks;
    /* Integers divide as in C, and `*=` and `/=` first convert an array to the target's dtype. */
    bool c_arithmetic;
    /* A float that an array is compared with is a double. Otherwise it takes the array's dtype. */
    bool compares_in_double;
    /* reshape, set and assignment take memory as it lies. */
    bool relabels_memory;
} pg_peer_rules;

static inline pg_mask_kind pg_peers_mask_kind(const pg_peer_rules *rules) {
    return rules->bitwise_masks ? PG_MASK_ODD : PG_MASK_NONZERO;
}

/* arrays.c */

/* NULL for plain arrays, and for any type that is no array. */
const pg_peer_rules *pg_rules_of_type(const PyTypeObject *);
static inline const pg_peer_rules *pg_rules_of(PyObject *object) {
    return pg_rules_of_type(Py_TYPE(object));
}
/* The rules of the first of these objects that has any. */
const pg_peer_rules *pg_first_rules(PyObject *const *objects, Py_ssize_t count);
/* Takes a result or NULL, and returns it. If it is an array that nobody else holds, or a tuple or
 * list of such, these now follow the rules. NULL rules change nothing. */
PyObject *pg_adopt(const pg_peer_rules *, PyObject *result);
/* As pg_adopt, for a result that only rearranges the elements of `source`, which may be a mask. */
PyObject *pg_adopt_elements(const pg_peer_rules *, PyObject *result, PyObject *source);
/* Takes new bools or NULL, and returns them as the peer's mask, which has this dtype. */
PyObject *pg_adopt_as_mask(const pg_peer_rules *, PyObject *bools, PyArray_Descr *);
/* A mask as a view that pygpu's functions take for numbers; any other array itself. */
PyObject *pg_numbers_of(pg_array *);
/* Fails if two of the objects are peers' arrays of one shape, one in C order and one in Fortran's.
 * A peer pairs their elements as they lie in memory, and NumPy by index. Operators allow orders
 * that differ only through a transpose, since whoever writes `a + a.T` cannot want the peer's
 * answer, which is `2 * a`. */
int pg_refuse_mixed_orders(PyObject *const *objects, Py_ssize_t count, bool allows_transposes);
/* The same for a copy between an array and anything else, which may be on the host. */
int pg_refuse_mixed_copy(const pg_array *, PyObject *other);

/* Calls a method that GPUArray has in C, given its descriptor. */
static inline PyObject *pg_call_descriptor(PyObject *descriptor, PyObject *self, PG_FASTCALL) {
    typedef PyObject *(*fast_method)(PyObject *, PG_FASTCALL);
    PyCFunction function = ((PyMethodDescrObject *)descriptor)->d_method->ml_meth;
    return ((fast_method)(void (*)(void))function)(self, PG_ARGUMENTS);
}

/* attributes.c, operators.c and overrides.c: what they give to PeerArray. */

extern PyGetSetDef pg_peer_properties[];
extern const PyType_Slot pg_peer_operator_slots[];
PyObject *pg_peer_array_ufunc(PyObject *self, PG_FASTCALL);
int pg_add_peer_overrides(PyTypeObject *);

#endif
