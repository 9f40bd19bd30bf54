/* How a kernel tells the host of an error that depends on the data. src/runtime/faults.h says which
 * record it writes, and who then raises the exception. */
#ifndef PG_ABI_FAULTS_H
#define PG_ABI_FAULTS_H

typedef enum { PG_FAULT_INDEX = 1, PG_FAULT_NEGATIVE_POWER = 2 } pg_fault_code;

typedef struct {
    long long code;         /* a pg_fault_code, or 0 while nothing has gone wrong */
    long long value, limit; /* a bad index, and the length of its axis */
} pg_fault;

/* The byte offset of no element, which is what a bad index turns into. A gather from it gives zero,
 * and a scatter to it stores nothing. */
#define PG_NOWHERE (-0x7fffffffffffffffLL - 1)

#endif
