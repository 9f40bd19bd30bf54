/* Running a program on the general kernel, which reads it as a script. Private to the engine.
 *
 * The general kernel has a case for each *signature*, an operation or reducer with its dtypes, in
 * its *repertoire*. One for all of them would take a minute to compile. So the repertoire is the
 * signatures that this machine has met, and the everyday ones. It is kept in the cache on disk. */
#ifndef PG_SCRIPT_H
#define PG_SCRIPT_H

#include "engine/tape/program.h"

typedef struct {
    uint8_t kind, code, dtype, arity; /* as in its node */
    uint8_t argument_dtypes[PG_MAX_ARITY];
} pg_signature_of_node;

/* The key of a general kernel. A signature's opcode is PG_FIRST_OPCODE plus its place here. */
typedef struct {
    uint64_t count;
    pg_signature_of_node signatures[];
} pg_general_key;

/* repertoire.c */

/* The general kernel that this process has loaded, if it can run the program; else NULL. Gives the
 * opcode of each node that has a signature. */
pg_kernel *pg_ready_general_kernel(pg_context *, const pg_key *, uint16_t *opcodes);
/* The same for a program that would otherwise wait for a compile. It also looks on disk, and sees
 * to it that a later kernel knows the program's signatures. If many kernels are awaited already, it
 * may return one that is still being compiled. */
pg_kernel *pg_general_kernel_for(pg_context *, const pg_key *, uint16_t *opcodes);
/* Orders a general kernel for all that has been met, unless there is one. */
void pg_extend_repertoire(pg_context *);

/* script.c: returns 1, 0 if the program needs more cells or words than a script has, or -1. */
int pg_launch_script(pg_context *, pg_program *, pg_kernel *general, const uint16_t *opcodes);

/* transforms/apart.c: runs a program with transforms as several launches. Returns 1, 0 if that
 * would wait for a compile too, or -1. Afterwards the program's own entry is valid only if it was
 * held. */
int pg_run_apart(pg_context *, const pg_program *, const pg_tape *, const char *reason);

/* source.c */
void pg_write_general_source(FILE *out, const void *key);

#endif
