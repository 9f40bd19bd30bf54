#include "runtime/faults.h"

#include <stdatomic.h>

#include "runtime/context.h"

enum { MANY_ISSUED = 32, MOST_FOR_PRECISION = 56 };

/* One thread's dealings with one device. */
typedef struct {
    pg_ticket_set latest, concerns; /* it has no latest ticket right after a wait */
    uint64_t due;                   /* kept faults whose results it has used */
    uint64_t fetched;               /* see pg_note_fetch */
    bool fetches;
} account;

static account *account_of(const pg_context *context) {
    static _Thread_local account accounts[PG_MAX_DEVICES];
    return &accounts[context->device->is_cuda ? context->device->ordinal + 1 : 0];
}

/* Unlike pthread_self, this is never given to a later thread. */
static uint64_t this_thread(void) {
    static atomic_ullong threads;
    static _Thread_local uint64_t number;
    return number ? number : (number = ++threads);
}

static uint64_t members_of(const pg_ticket_office *office, pg_ticket_set *set) {
    for (uint64_t rest = set->as_of == office->clock ? 0 : set->members; rest; rest &= rest - 1)
        if (office->issued_at[__builtin_ctzll(rest)] > set->as_of)
            set->members ^= rest & -rest;
    set->as_of = office->clock;
    return set->members;
}

void pg_add_tickets(pg_context *context, pg_ticket_set *set, uint64_t tickets) {
    set->members = members_of(&context->tickets, set) | tickets;
}

static uint64_t reported(const pg_context *context, uint64_t tickets) {
    for (uint64_t rest = tickets; rest; rest &= rest - 1)
        if (!context->mapped->faults[__builtin_ctzll(rest)].code)
            tickets ^= rest & -rest;
    return tickets;
}

/* Once the device is idle, takes back the tickets that can report nothing more. Those with a fault
 * that is yet to be raised stay out, unless they are many. It waits only if none is left. */
static int collect(pg_context *context, uint64_t held) {
    pg_ticket_office *office = &context->tickets;
    void *stream = context->default_stream.native;
    int idle = PG_CALL(context->device, stream_is_done, stream);
    if (!idle && office->issued == UINT64_MAX)
        idle = PG_BLOCKING(context, stream_synchronize, stream) < 0 ? -1 : 1;
    if (idle <= 0)
        return idle;
    uint64_t fresh = held | reported(context, office->issued), all = fresh | office->kept_for_all;
    office->issued = __builtin_popcountll(all) < MANY_ISSUED ? all : ~fresh ? fresh : held;
    return 0;
}

uint64_t pg_take_ticket(pg_context *context, uint64_t held) {
    pg_ticket_office *office = &context->tickets;
    account *own = account_of(context);
    uint64_t ticket = members_of(office, &own->latest) & office->issued;
    int issued = __builtin_popcountll(office->issued);
    if (ticket && issued >= MOST_FOR_PRECISION)
        return ticket;
    if (!ticket && issued >= MANY_ISSUED && collect(context, held) < 0)
        return 0;
    if (office->issued == UINT64_MAX) { /* pending work holds them all, so share another thread's */
        ticket = 1;
    } else {
        int number = __builtin_ctzll(~office->issued);
        ticket = UINT64_C(1) << number;
        context->mapped->faults[number].code = 0;
        office->issued |= ticket;
        office->kept_for_all &= ~ticket;
        office->kept_for_owner &= ~ticket;
        office->issued_at[number] = ++office->clock;
        office->owners[number] = this_thread();
    }
    own->latest = (pg_ticket_set){ticket, office->clock};
    pg_add_tickets(context, &own->concerns, ticket);
    return ticket;
}

static uint64_t owned(const pg_ticket_office *office, uint64_t tickets) {
    for (uint64_t rest = tickets; rest; rest &= rest - 1)
        if (office->owners[__builtin_ctzll(rest)] != this_thread())
            tickets ^= rest & -rest;
    return tickets;
}

static uint64_t kept_for_this_thread(const pg_ticket_office *office) {
    return office->kept_for_all | owned(office, office->kept_for_owner);
}

uint64_t pg_note_use_of_tickets(pg_context *context, pg_ticket_set *set) {
    account *own = account_of(context);
    uint64_t tickets = members_of(&context->tickets, set);
    pg_add_tickets(context, &own->concerns, tickets);
    own->due |= tickets & kept_for_this_thread(&context->tickets);
    return tickets;
}

void pg_note_fetch(pg_context *context, uint64_t tickets) {
    account *own = account_of(context);
    own->fetches = true;
    own->fetched = tickets;
}

uint64_t pg_suspected_tickets(pg_context *context) {
    account *own = account_of(context);
    uint64_t unused = kept_for_this_thread(&context->tickets) & ~own->due;
    return members_of(&context->tickets, &own->concerns) & ~unused;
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

/* One error stands for all that are found. `fetched` are those that it is raised for. */
static int raise_faults(pg_context *context, account *own, uint64_t fetched) {
    pg_ticket_office *office = &context->tickets;
    uint64_t fresh = reported(context, members_of(office, &own->concerns));
    uint64_t found = fresh | (own->due & kept_for_this_thread(office)), told = found & fetched;
    own->due = 0;
    if (!found)
        return 0;
    for (; fresh; fresh &= fresh - 1) {
        int number = __builtin_ctzll(fresh);
        office->kept[number] = context->mapped->faults[number];
        context->mapped->faults[number].code = 0;
    }
    office->kept_for_all = (office->kept_for_all | found) & ~told;
    office->kept_for_owner = (office->kept_for_owner | told) & ~owned(office, told);
    return fail_with(&office->kept[__builtin_ctzll(told ? told : found)]);
}

int pg_check_faults(pg_context *context) {
    account *own = account_of(context);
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
