/* Errors that depend on data, such as a bad index, and the threads that must hear of them.
 *
 * A kernel never traps, since that would end CUDA for the process. It writes its fault to one of 64
 * records in mapped host memory. A *ticket* is the right to one record, and is one bit of a word.
 * Each operation that can fail takes one. When few are left, a thread shares its latest instead.
 *
 * Memory carries the tickets of all that its contents came from. A thread that takes a ticket, or
 * uses such memory, becomes *concerned* with it, and a wait raises only faults that concern its
 * thread. A fault that was raised at a fetch of other data is *kept*, and raised again when its own
 * result is used. So a bystander hears nothing, and nobody gets bad data unwarned:
 *
 *     b = a[bad]   takes ticket 5, which b then carries
 *     c = b + 1    c carries it too
 *     x.get()      in another thread, raises nothing
 *     x.get()      in this one, raises IndexError if the kernel has run; the fault is kept
 *     c.get()      raises it, even if it was raised before */
#ifndef PG_FAULTS_H
#define PG_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

#include "pg/abi/faults.h"

enum { PG_TICKETS = 64 };

/* Tickets are used again, and nobody visits the sets that still name them. So a set has the time at
 * which it was last right, and a member that was issued anew after that no longer counts. */
typedef struct {
    uint64_t members, as_of;
} pg_ticket_set;

/* A device's tickets. */
typedef struct {
    uint64_t issued;                       /* those that are out */
    uint64_t clock, issued_at[PG_TICKETS]; /* time is the count of tickets issued so far */
    uint64_t owners[PG_TICKETS];           /* the thread that took each */
    uint64_t kept_for_all;                 /* raised, but not for their results */
    uint64_t kept_for_owner;               /* raised for their results, but in another thread */
    pg_fault kept[PG_TICKETS];             /* what the records of those two held */
} pg_ticket_table;

struct pg_context;

/* A ticket for one operation, or 0 on failure. `held` are those of work that is not launched. */
uint64_t pg_take_ticket(struct pg_context *, uint64_t held);
/* Concerns this thread with the set's tickets, and returns them. */
uint64_t pg_note_use_of_tickets(struct pg_context *, pg_ticket_set *);
/* Says that this thread's next wait is for data with these tickets. */
void pg_note_fetch(struct pg_context *, uint64_t tickets);
/* The tickets whose faults could reach what this thread computes next. */
uint64_t pg_suspected_tickets(struct pg_context *);
void pg_add_tickets(struct pg_context *, pg_ticket_set *, uint64_t tickets);
/* After a wait: fails with a fault that concerns this thread, if there is one. Needs no lock. */
int pg_check_faults(struct pg_context *);

#endif
