#include "runtime/faults.h"

#include <stdatomic.h>

#include "runtime/backlog.h"

enum {
    /* With so many out, a thread's first ticket after a wait tries to take some back. */
    MANY_ISSUED = PG_TICKETS / 2,
    /* With so many, a thread shares its latest ticket, and leaves the rest for other threads. */
    MOST_UNSHARED = PG_TICKETS - 8,
};

/* What one thread knows of one device's tickets. */
typedef struct {
    pg_ticket_set latest;   /* the last that it took; empty right after a wait */
    pg_ticket_set concerns; /* all whose faults it must hear of */
    uint64_t due;           /* kept faults whose results it has used */
    uint64_t fetched;       /* those of the data that its next wait is for */
    bool fetches;           /* whether that wait is for data at all */
} thread_state;

static thread_state *state_of(const pg_context *context) {
    static _Thread_local thread_state states[PG_MAX_DEVICES];
    return &states[context->device->is_cuda ? context->device->ordinal + 1 : 0];
}

/* Unlike pthread_self, this is never given to a later thread. */
static uint64_t this_thread(void) {
    static atomic_ullong threads;
    static _Thread_local uint64_t number;
    return number ? number : (number = ++threads);
}

/* Drops the members that have been issued anew, and returns the rest. */
static uint64_t current_members(const pg_ticket_table *table, pg_ticket_set *set) {
    for (uint64_t rest = set->as_of == table->clock ? 0 : set->members; rest; rest &= rest - 1)
        if (table->issued_at[__builtin_ctzll(rest)] > set->as_of)
            set->members ^= rest & -rest;
    set->as_of = table->clock;
    return set->members;
}

void pg_add_tickets(pg_context *context, pg_ticket_set *set, uint64_t tickets) {
    set->members = current_members(&context->tickets, set) | tickets;
}

/* Those whose record holds a fault. */
static uint64_t reported(const pg_context *context, uint64_t tickets) {
    for (uint64_t rest = tickets; rest; rest &= rest - 1)
        if (!context->mapped->faults[__builtin_ctzll(rest)].code)
            tickets ^= rest & -rest;
    return tickets;
}

/* Once the device is idle, takes back the tickets that can report nothing more. Those with a fault
 * that is yet to be raised stay out, unless they are many. It waits only if none is left. */
static int reclaim_tickets(pg_context *context, uint64_t held) {
    pg_ticket_table *table = &context->tickets;
    void *stream = context->default_stream.native;
    int idle = PG_CALL(context->device, stream_is_done, stream);
    if (!idle && table->issued == UINT64_MAX)
        idle = pg_catch_up(context) < 0 || PG_BLOCKING(context, stream_synchronize, stream) < 0 ? -1
                                                                                                : 1;
    if (idle <= 0)
        return idle;
    uint64_t fresh = held | reported(context, table->issued), all = fresh | table->kept_for_all;
    if (__builtin_popcountll(all) < MANY_ISSUED)
        table->issued = all;
    else /* give up the kept faults, and if that frees no ticket, the unraised ones too */
        table->issued = fresh != UINT64_MAX ? fresh : held;
    return 0;
}

uint64_t pg_take_ticket(pg_context *context, uint64_t held) {
    pg_ticket_table *table = &context->tickets;
    thread_state *own = state_of(context);
    uint64_t ticket = current_members(table, &own->latest) & table->issued;
    int issued = __builtin_popcountll(table->issued);
    if (ticket && issued >= MOST_UNSHARED)
        return ticket;
    if (!ticket && issued >= MANY_ISSUED && reclaim_tickets(context, held) < 0)
        return 0;
    if (table->issued == UINT64_MAX) { /* pending work holds them all, so share another thread's */
        ticket = 1;
    } else {
        int number = __builtin_ctzll(~table->issued);
        ticket = UINT64_C(1) << number;
        context->mapped->faults[number].code = 0;
        table->issued |= ticket;
        table->kept_for_all &= ~ticket;
        table->kept_for_owner &= ~ticket;
        table->issued_at[number] = ++table->clock;
        table->owners[number] = this_thread();
    }
    own->latest = (pg_ticket_set){ticket, table->clock};
    pg_add_tickets(context, &own->concerns, ticket);
    return ticket;
}

/* Those that this thread took. */
static uint64_t owned(const pg_ticket_table *table, uint64_t tickets) {
    for (uint64_t rest = tickets; rest; rest &= rest - 1)
        if (table->owners[__builtin_ctzll(rest)] != this_thread())
            tickets ^= rest & -rest;
    return tickets;
}

static uint64_t kept_for_this_thread(const pg_ticket_table *table) {
    return table->kept_for_all | owned(table, table->kept_for_owner);
}

uint64_t pg_note_use_of_tickets(pg_context *context, pg_ticket_set *set) {
    thread_state *own = state_of(context);
    uint64_t tickets = current_members(&context->tickets, set);
    pg_add_tickets(context, &own->concerns, tickets);
    own->due |= tickets & kept_for_this_thread(&context->tickets);
    return tickets;
}

void pg_note_fetch(pg_context *context, uint64_t tickets) {
    thread_state *own = state_of(context);
    own->fetches = true;
    own->fetched = tickets;
}

uint64_t pg_suspected_tickets(pg_context *context) {
    thread_state *own = state_of(context);
    uint64_t unused = kept_for_this_thread(&context->tickets) & ~own->due;
    return current_members(&context->tickets, &own->concerns) & ~unused;
}

static int fail_with(const pg_fault *fault) {
    if (fault->code == PG_FAULT_NEGATIVE_POWER)
        return pg_fail(PG_VALUE_ERROR, "an earlier operation raised integers to a negative integer "
                                       "power; convert the base to a float type first");
    return pg_fail(PG_INDEX_ERROR,
                   "index %lld is out of bounds for an axis with size %lld, in an earlier "
                   "operation with an index array on the device",
                   fault->value, fault->limit);
}

/* One error stands for all the faults that are found. Those among `fetched` have now been told to
 * someone who wanted their results; the others are kept until someone does. */
static int raise_faults(pg_context *context, thread_state *own, uint64_t fetched) {
    pg_ticket_table *table = &context->tickets;
    uint64_t fresh = reported(context, current_members(table, &own->concerns));
    uint64_t found = fresh | (own->due & kept_for_this_thread(table)), told = found & fetched;
    own->due = 0;
    if (!found)
        return 0;
    for (; fresh; fresh &= fresh - 1) {
        int number = __builtin_ctzll(fresh);
        table->kept[number] = context->mapped->faults[number];
        context->mapped->faults[number].code = 0;
    }
    table->kept_for_all = (table->kept_for_all | found) & ~told;
    table->kept_for_owner = (table->kept_for_owner | told) & ~owned(table, told);
    return fail_with(&table->kept[__builtin_ctzll(told ? told : found)]);
}

int pg_check_faults(pg_context *context) {
    thread_state *own = state_of(context);
    uint64_t fetched = own->fetches ? own->fetched : UINT64_MAX;
    own->latest.members = 0;
    own->fetches = false;
    if (!own->due && !reported(context, own->concerns.members))
        return 0;
    pg_lock(context);
    int status = raise_faults(context, own, fetched);
    pg_unlock(context);
    return status;
}
