/* The binary layout of DLPack 1.x and of its unversioned predecessor. */
#ifndef PG_DLPACK_H
#define PG_DLPACK_H

#include <stdint.h>

enum { DL_MAJOR = 1, DL_MINOR = 0 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_COPIED = 2 };

/* The names of a capsule, before and after a consumer takes it. */
#define DL_UNVERSIONED "dltensor"
#define DL_VERSIONED "dltensor_versioned"
#define DL_USED_UNVERSIONED "used_dltensor"
#define DL_USED_VERSIONED "used_dltensor_versioned"

typedef struct {
    int32_t type, id;
} dl_device;

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} dl_dtype;

typedef struct {
    void *data;
    dl_device device;
    int32_t rank;
    dl_dtype dtype;
    int64_t *shape, *strides; /* strides count elements; NULL means C order */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_unversioned {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_unversioned *);
} dl_unversioned;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

#endif
