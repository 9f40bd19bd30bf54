/* GPUArray. Each array object holds one handle on its view's storage. */
#ifndef PG_ARRAY_H
#define PG_ARRAY_H

#include "python/core.h"

/* A peer's comparison gives numbers where NumPy's gives bools. This says whether an array is such a
 * mask, and which of its numbers are true. Those two kinds are the sure masks. A doubtful one is a
 * sum of masks, or was written to, so it may be meant as counts or indices. See masks.c. */
typedef enum { PG_NO_MASK, PG_MASK_NONZERO, PG_MASK_ODD, PG_MASK_DOUBTFUL } pg_mask_kind;

typedef struct {
    PyObject_HEAD
    PyArray_Descr *descr;
    PyObject *base; /* the array that this one is a view of, or the owner of foreign memory */
    /* What keeps the memory alive if the storage does not, or NULL. Each view holds it, since a
     * peer's array may be given other memory while it is their base. */
    PyObject *owner;
    PyObject *attributes; /* the __dict__ of a peer's array, or NULL */
    PyObject *allocator;  /* the PyCUDA allocator that the memory came from, or NULL */
    PyObject *weak_references;
    PyObject *source; /* of an element: a weak reference to its array; see elements.c */
    int64_t source_offset;
    /* NumPy's reshape(host, ...) is a view of `host`, and ours is an upload, from which a write
     * would not reach `host`. So writes are refused while that lives. This is a weak reference to
     * it, True for host memory that cannot be watched, or NULL. */
    PyObject *host_origin;
    /* `descr` is always native. This is NULL, or the same dtype in the byte order that the user
     * asked for. Views and copies inherit it and `byte_order`. See pygpu/_base/byte_order.py. */
    PyArray_Descr *declared;
    uint8_t byte_order; /* nonzero if NumPy's array would not be in the machine's order */
    bool readonly;
    /* It stems from an array that was uploaded or made in Fortran order, not from a transpose. */
    bool began_as_fortran;
    bool copies_part; /* a peer's `.real` or `.imag`, which NumPy would have made a view */
    bool awaits_init; /* of a subclass, and empty until its __init__ calls ours */
    bool is_scalar;   /* NumPy would give an immutable scalar here, so `x += 1` makes a new one */
    bool gives_way;   /* NumPy would give a Python number here, so float32 * x stays float32 */
    uint8_t mask;     /* a pg_mask_kind, which views inherit */
    /* How often it was given other memory. Of an element: that count of its array, when taken. */
    uint32_t moves;
    pg_view view;
} pg_array;

extern PyTypeObject *pg_array_type;

/* GPUArray, and those subclasses that add nothing to its instances. */
static inline bool pg_has_array_layout(const PyTypeObject *type) {
    return type->tp_dealloc == pg_array_type->tp_dealloc;
}

static inline bool pg_is_array(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    /* The size rules out numbers and most else, with no walk through their bases. */
    return type->tp_basicsize >= (Py_ssize_t)sizeof(pg_array) &&
           (pg_has_array_layout(type) || PyType_IsSubtype(type, pg_array_type));
}

/* Whether programs can assign the layout and memory of its instances; see peers/attributes.c. */
static inline bool pg_is_assignable(const PyTypeObject *type) {
    return type->tp_dictoffset == offsetof(pg_array, attributes);
}

static inline pg_context *pg_context_of(const pg_array *array) {
    return array->view.storage->context;
}

/* The base for a view of this array. One given to GPUArray() may be on other storage. */
static inline pg_array *pg_array_root(pg_array *array) {
    pg_array *base = (pg_array *)array->base;
    return base && pg_is_array(array->base) && base->view.storage == array->view.storage ? base
                                                                                         : array;
}

static inline int pg_refuse_structs(const pg_array *array) {
    return array->view.dtype == PG_OPAQUE ? pg_parse_dtype((PyObject *)array->descr, PG_BOOL) : 0;
}

/* array.c */

/* Uninitialised, and dense in an axis order; NULL means C order. A large one is only promised. */
pg_array *pg_array_new(pg_context *, PyArray_Descr *, int rank, const int64_t *shape,
                       const int *axes);
/* The same, with the value of an operation. */
pg_array *pg_array_computed(pg_context *, PyArray_Descr *, int rank, const int64_t *shape,
                            const int *axes, pg_operation, const pg_input *);
/* Bytes that have their block from the start, however many they are. */
pg_array *pg_array_new_bytes(pg_context *, int64_t size);
/* Gives promised storage its block, and its value if it has one. */
int pg_array_store(const pg_array *);
/* `order` is one of NumPy's four letters. */
pg_array *pg_array_new_like(const pg_array *, PyArray_Descr *, char order);
/* The same, for elements of `source` in another arrangement: it has their dtype and byte order. */
pg_array *pg_array_new_rearranged(const pg_array *source, const pg_array *like, char order);
/* An array on some of another's elements. */
pg_array *pg_array_view(pg_array *, const pg_view *part);
/* A second array on the same elements, whose view the caller then changes. */
static inline pg_array *pg_array_alias(pg_array *array) {
    return pg_array_view(array, &array->view);
}
/* The same with no base, so that it holds the memory but not the array. */
pg_array *pg_array_detached_alias(pg_array *);
/* An array with this layout on storage that refuses every use; see pg_storage_refusing. */
pg_array *pg_array_refusing(pg_context *, PyArray_Descr *, const pg_view *layout,
                            const char *message);
#define PG_NO_MEMORY_YET                                                                           \
    "this array has no memory, as its gpudata is 0 or None; assign an allocation to gpudata first"
/* An array on memory that `owner` keeps alive; NULL strides mean C order. */
pg_array *pg_array_wrap(pg_context *, PyArray_Descr *, int rank, const int64_t *shape,
                        const int64_t *strides, pg_address, PyObject *owner);
/* For a new array, and a type that has the array's layout. */
static inline void pg_array_set_type(pg_array *array, PyTypeObject *type) {
    PyTypeObject *earlier = Py_TYPE(array);
    Py_SET_TYPE(array, (PyTypeObject *)Py_NewRef(type));
    Py_DECREF(earlier);
}
void pg_array_set_descr(pg_array *, PyArray_Descr *);
/* For a view that the user laid out, through pg_parse_strides. */
bool pg_lies_in_storage(const pg_view *);
/* Call before writing to an array that the user passed: fails if it is read-only. */
int pg_array_claim(pg_array *);
/* For a new array: the byte order of a `dtype=` argument, from pg_parse_descr_and_order. */
static inline void pg_array_declare(pg_array *array, PyArray_Descr *foreign) {
    array->byte_order = foreign != NULL;
    Py_XSETREF(array->declared, (PyArray_Descr *)Py_XNewRef((PyObject *)foreign));
}
static inline void pg_array_inherit_byte_order(pg_array *array, const pg_array *parent) {
    if (!parent->byte_order)
        return;
    pg_array_declare(array, parent->declared);
    array->byte_order = parent->byte_order;
}
/* The array itself if `object` is one, else NULL with a TypeError that names the parameter. */
pg_array *pg_expect_array(PyObject *object, const char *parameter);
/* As pg_expect_array, but an array of structs is a TypeError too. */
pg_array *pg_expect_numbers(PyObject *object, const char *parameter);
/* Order 'A' as 'C' or 'F'. */
char pg_resolve_order(const pg_array *, char order);
/* The array's axes from slowest to fastest, for any of NumPy's four letters. */
void pg_axis_order(const pg_array *, char order, int *axes);
int pg_array_add_methods(PyMethodDef *);
int pg_array_add_properties(PyGetSetDef *);

/* creation.c */

/* Gives `array` the memory and layout of a new one, and takes the reference to that. */
void pg_array_become(pg_array *array, pg_array *model);
/* The array's first element, as an allocation that stays on that memory whatever is assigned. */
PyObject *pg_lasting_allocation_of(pg_array *);

/* conversion.c */

/* A new reference to a plain GPUArray: the object, a view of it, its upload, or a mask's bools. It
 * is for a function's arguments, and refuses host objects that mean more than their numbers. */
pg_array *pg_as_array(PyObject *, pg_context *or_current);
/* A view that is no subclass, so that its operators follow NumPy. */
pg_array *pg_plain_view(pg_array *);
/* As pg_as_array, with the dtype of the array that the values are for. */
pg_array *pg_as_values(PyObject *, const pg_array *target);
pg_array *pg_array_astype(pg_array *, PyArray_Descr *, char order);
extern const char pg_astype_doc[]; /* the method's, here and in CuPy's layer */
/* Takes an array or NULL, and returns a copy of it in memory from a PyCUDA allocator. */
pg_array *pg_move_to_allocator(pg_array *, PyObject *allocator);
/* target[...] = value */
int pg_assign(pg_array *target, PyObject *value);
/* Fails with NumPy's ValueError unless the view broadcasts to exactly this shape. */
int pg_check_broadcasts_to(const pg_view *, int rank, const int64_t *shape);

/* host.c */

/* Uploads anything that numpy.asarray takes. Either of the last two may be NULL. */
pg_array *pg_array_from_host(PyObject *, PyArray_Descr *, pg_context *);
/* `order` is 'C', 'F' or 'K'. */
PyArrayObject *pg_array_to_host(pg_array *, char order);
/* The same, for a download that the program did not spell out. The guard is the caller's. */
PyArrayObject *pg_array_to_host_implicitly(pg_array *, char order);
/* Takes a download or NULL, and returns it in the byte order that the array declares. */
PyArrayObject *pg_as_declared(PyArrayObject *, const pg_array *);
/* `host` has the array's shape and dtype, and any strides. */
int pg_array_upload(pg_array *, PyArrayObject *host);

/* transfers.c */

typedef enum { PG_UPLOAD, PG_DOWNLOAD, PG_IMPLICIT_DOWNLOAD } pg_transfer_kind;

/* Tells a profile, if one is being taken. */
int pg_note_transfer(pg_context *, pg_transfer_kind, size_t size);
/* Fails if the user has forbidden implicit downloads, and this one is of several elements. */
int pg_check_implicit_download(pg_array *);
/* Call these before a conversion that NumPy may try, and after one has failed. */
int pg_raise_swallowed_error(void);
void pg_keep_error(void);

/* elements.c */

/* The element that a 0-d view of the array shows. */
pg_array *pg_element_from(pg_array *, const pg_view *place);
/* For an element that is about to be written: makes it the view of its place in its array. */
int pg_element_become_view(pg_array *);
/* The array whose address stands for this one's; itself, unless it is an element. */
pg_array *pg_array_to_address(pg_array *);
static inline bool pg_is_element(PyObject *object) {
    return pg_is_array(object) && ((pg_array *)object)->source;
}
/* Call these before and after a kernel that may write to an element. `*watched` starts as NULL,
 * and is the caller's to release. */
int pg_watch_element(PyObject *element, PyObject **watched);
int pg_pass_on_writes(PyObject *watched);

/* shapes.c */

/* In C order; a view if it can be one. The shape has the array's size. */
pg_array *pg_array_reshape(pg_array *, int rank, const int64_t *shape);

/* masks.c */

static inline pg_mask_kind pg_mask_kind_of(PyObject *object) {
    const pg_array *array = (pg_array *)object;
    if (!pg_is_array(object) || !array->mask)
        return PG_NO_MASK;
    return array->view.storage->holds_truths ? array->mask : PG_MASK_DOUBTFUL;
}
static inline bool pg_is_sure_mask(PyObject *object) {
    pg_mask_kind kind = pg_mask_kind_of(object);
    return kind == PG_MASK_NONZERO || kind == PG_MASK_ODD;
}
/* Call after the array is written. */
static inline void pg_set_mask_kind(pg_array *array, pg_mask_kind kind) {
    array->mask = kind;
    if (kind == PG_MASK_NONZERO || kind == PG_MASK_ODD)
        array->view.storage->holds_truths = true;
}

/* As pg_as_array, for C that only reads the elements and so needs no plain view of a subclass. */
static inline pg_array *pg_as_array_to_read(PyObject *object, pg_context *or_current) {
    return pg_is_array(object) && !pg_is_sure_mask(object) ? (pg_array *)Py_NewRef(object)
                                                           : pg_as_array(object, or_current);
}

/* A mask of numbers as an array of bools, or a new reference to any other object. */
PyObject *pg_as_truth(PyObject *);
/* The same for a sure mask only, as NumPy's and pygpu's functions take it. */
PyObject *pg_unmasked(PyObject *);
/* array[mask], for a sure mask. */
PyObject *pg_select_by_mask(pg_array *, pg_array *mask);

/* subscripts.c */

/* The view for a key without arrays, even of one element. Returns 1, 0 for other keys, or -1. */
int pg_array_basic_view(pg_array *, PyObject *key, pg_array **view);

/* The type's slots that other files of this folder fill. */
PyObject *pg_array_new_from_arguments(PyTypeObject *, PyObject *args, PyObject *kwargs);
int pg_array_init_from_arguments(pg_array *, PyObject *args, PyObject *kwargs);
PyObject *pg_array_subscript(pg_array *, PyObject *key);
PyObject *pg_array_iterate(pg_array *);
PyObject *pg_array_item(pg_array *, Py_ssize_t index);
int pg_array_assign_subscript(pg_array *, PyObject *key, PyObject *value);
int pg_array_get_buffer(pg_array *, Py_buffer *, int flags);
void pg_array_release_buffer(pg_array *, Py_buffer *);
extern const PyType_Slot pg_scalar_slots[];

#endif
