/* The element types that kernels compute with. Which one a result has is NumPy's decision. */
#ifndef PG_DTYPE_H
#define PG_DTYPE_H

#include <stdbool.h>
#include <stdint.h>

/* Name, type in kernels, bytes, NumPy's kind. */
#define PG_DTYPES(X)                                                                               \
    X(BOOL, bool, 1, 'b')                                                                          \
    X(INT8, i8, 1, 'i')                                                                            \
    X(INT16, i16, 2, 'i')                                                                          \
    X(INT32, i32, 4, 'i')                                                                          \
    X(INT64, i64, 8, 'i')                                                                          \
    X(UINT8, u8, 1, 'u')                                                                           \
    X(UINT16, u16, 2, 'u')                                                                         \
    X(UINT32, u32, 4, 'u')                                                                         \
    X(UINT64, u64, 8, 'u')                                                                         \
    X(FLOAT16, f16, 2, 'f')                                                                        \
    X(FLOAT32, f32, 4, 'f')                                                                        \
    X(FLOAT64, f64, 8, 'f')                                                                        \
    X(COMPLEX64, c64, 8, 'c')                                                                      \
    X(COMPLEX128, c128, 16, 'c')

typedef enum {
#define X(name, type, bytes, kind) PG_##name,
    PG_DTYPES(X)
#undef X
        PG_OPAQUE, /* a struct, which can only be moved, or given to users' kernels */
    PG_DTYPE_COUNT = PG_OPAQUE
} pg_dtype;

typedef struct {
    const char *kernel_type;
    int size;
    char kind;
} pg_dtype_facts;

extern const pg_dtype_facts pg_dtypes[PG_DTYPE_COUNT + 1];

static inline bool pg_is_complex(pg_dtype dtype) { return pg_dtypes[dtype].kind == 'c'; }
static inline bool pg_is_integer(pg_dtype dtype) { return dtype >= PG_INT8 && dtype <= PG_UINT64; }

/* The type of a complex type's parts; any other type itself. */
static inline pg_dtype pg_real_dtype(pg_dtype dtype) {
    return dtype == PG_COMPLEX64 ? PG_FLOAT32 : dtype == PG_COMPLEX128 ? PG_FLOAT64 : dtype;
}

/* The type that a kernel loads. Any non-zero byte is true to NumPy, while C++ assumes 0 or 1. */
static inline const char *pg_memory_type(int dtype) {
    return pg_dtypes[dtype == PG_BOOL ? PG_UINT8 : dtype].kernel_type;
}

/* One element of any type, in its first bytes. */
typedef union {
    uint64_t words[2];
    int64_t int64;
    float float32[2];
    double float64[2];
} pg_scalar;

#endif
