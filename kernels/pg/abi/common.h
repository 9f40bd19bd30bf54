/* This folder holds what a kernel and the C that launches it must agree on, a file for each
 * subject.
 *
 * Each file is both C11 and CUDA C++, and needs no other header than these. Users' code sees some
 * of them, so every name at file scope starts with pg_ or PG_. Numbers are macros, since in C++ an
 * operator on an enumerator would find a user's overloads. */
#ifndef PG_ABI_COMMON_H
#define PG_ABI_COMMON_H

/* A field that is a pointer to a kernel, and a pg_address to the host, which must not follow it. */
#ifdef __cplusplus
#define PG_POINTER(Type) Type *
#else
#define PG_POINTER(Type) __UINTPTR_TYPE__
#endif

/* The same on every CUDA GPU. */
#define PG_WARP_THREADS 32
#define PG_MAX_BLOCK_THREADS 1024
#define PG_WORD_BYTES 16 /* the most that one instruction loads or stores for a thread */

/* The block of every kernel that has no reason for another. Eight warps divide a multiprocessor's
 * threads evenly, and leave each thread all the registers that it can address. */
#define PG_BLOCK_THREADS 256

#endif
