/* A flush that stores only what it must.
 *
 * A flush has a cause, such as a sum whose result is wanted. The tape's other large values may be
 * temporaries on Python's stack, or names that will be bound again before anything needs them in
 * memory. Each of them has one of three fates:
 *
 * - It is stored, if this kernel does most of its work anyway.
 * - It is shelved as a recipe (promise.h), if it is vast, or if computing it will never take more
 *   than loading it would: 2 * p - roll(p, 1) reads one array either way.
 * - It is carried over to the emptied tape, if this kernel has little to do with it. That happens
 *   once: the next flush stores it, and what was made from it.
 *
 * A value that one of the tape's transforms consumes is shelved, if transforms/forecast.c expects
 * it to die. That keeps its inputs alive, so without room for both it is stored over them.
 *
 * A value that is spared reads what this flush stores, in place of computing that again. */
#include <stdlib.h>
#include <string.h>

#include "engine/tape/promise.h"

enum {
    CHEAP_COST = 16, /* hidden behind a pass over memory, even for a narrow dtype */
    MAX_CHEAP_READS = 6,
    MAX_CHEAP_RECIPES = 64, /* each write to memory that one reads searches them all */
    /* What is carried leaves most of the next tape free, even for a reduction. */
    MAX_CARRIED_COST = 128,
    MAX_CARRIED_ARRAYS = 3,
    /* A vast value that could be stored is, past these: it is the state of a loop. */
    MAX_VAST_COST = 512,
    MAX_VAST_NODES = 128,
    MAX_VAST_GENERATION = 4,
    MAX_GENERATION = 32, /* of any recipe, since computing one recurses through them */
};

typedef enum { UNDECIDED, STORE, SHELVE, CARRY } fate;

typedef struct {
    pg_context *context;
    pg_tape *tape;
    const pg_demand *demand;
    pg_tape *empty;       /* of the tape's shape, to measure recipes against */
    int summed_axis;      /* of the tape's sums, if a recipe is to write them out */
    bool stores_consumed; /* whatever the forecast, since memory is short */
    /* For each write. */
    fate fates[PG_MAX_WRITES];
    bool lacks_room[PG_MAX_WRITES];
    pg_tape *recipes[PG_MAX_WRITES];
    pg_storage *donors[PG_MAX_WRITES];
    pg_forecast *forecasts[PG_MAX_WRITES]; /* that decided its fate */
    /* For each node: whether the kernel computes it, and what a recipe can read in its place. */
    bool computed[PG_MAX_NODES];
    const pg_operand *stand_ins[PG_MAX_NODES];
    bool consumed[PG_MAX_NODES]; /* by a transform that some write needs */
    int result_count;
    pg_storage *results[PG_MAX_WRITES]; /* see name_results */
} division;

static bool is_per_line(const pg_operand *write) { return write->role == PG_ROLE_STORE_PER_LINE; }

static bool fills_storage(const pg_operand *write) {
    pg_view distinct;
    pg_view_copy(&distinct, &write->view);
    for (int axis = 0; axis < distinct.rank; axis++)
        distinct.shape[axis] = distinct.strides[axis] ? distinct.shape[axis] : 1;
    return write->role != PG_ROLE_SCATTER && pg_view_fills_storage(&distinct);
}

static bool can_stand_in(const pg_operand *write) {
    const pg_storage *storage = write->view.storage;
    return storage->promise ||
           (!storage->escaped && !storage->known_to_kernels && fills_storage(write));
}

static void offer_copies_of(division *d, const pg_storage *storage) {
    const pg_tape *tape = d->tape;
    for (const pg_copy *copy = tape->copies; copy < tape->copies + tape->copy_count; copy++) {
        const pg_storage *source = copy->read.view.storage;
        if (pg_copy_is_current(copy) && tape->nodes[copy->read.node].arity &&
            (storage ? source == storage : !source->promise && !source->writers))
            d->stand_ins[copy->read.node] = &copy->read;
    }
}

static void decide_to_store(division *d, int number) {
    const pg_tape *tape = d->tape;
    const pg_operand *write = &tape->writes[number];
    d->fates[number] = STORE;
    d->computed[write->node] = true;
    if (write->role == PG_ROLE_SCATTER)
        d->computed[write->offset_node] = true;
    for (int i = tape->node_count - 1; i >= 0; i--)
        for (int k = 0; d->computed[i] && k < tape->nodes[i].arity; k++)
            d->computed[tape->nodes[i].arguments[k]] = true;
    if (!can_stand_in(write))
        return;
    if (tape->nodes[write->node].arity)
        d->stand_ins[write->node] = write;
    offer_copies_of(d, write->view.storage);
}

static bool is_stand_in(const division *d, const pg_operand *read) {
    return read < d->tape->reads || read >= d->tape->reads + PG_MAX_READS;
}

/* Whether the memory may be different by the time that a recipe reads it. A stand-in is meant to
 * read what the flush stores. */
static bool changes_in_flush(const division *d, const pg_operand *read) {
    const pg_storage *storage = read->view.storage;
    return storage && !is_stand_in(d, read) &&
           (storage->known_to_kernels || storage->writers & d->tape->bit);
}

static bool reads_what_will_change(const division *d, const pg_survey *found) {
    for (int i = 0; i < found->read_count; i++)
        if (changes_in_flush(d, found->reads[i]) ||
            (d->demand->cause == PG_FOR_OVERWRITE &&
             found->reads[i]->view.storage == d->demand->subject))
            return true;
    return false;
}

/* What a write's recipe would be. False if it can have none. */
static bool describe(const division *d, const pg_operand *write, pg_expression *e,
                     pg_survey *found) {
    pg_expression_in_place(e, d->tape);
    if (!is_per_line(write)) {
        e->stand_ins = d->stand_ins;
        e->summed_axis = d->summed_axis;
    }
    return pg_survey_value(found, e, write->node) && found->reduces == is_per_line(write) &&
           pg_survey_bounds(found, e, d->empty) && pg_tape_has_room(d->empty, &found->room);
}

static bool stays_vast(const division *d, const pg_operand *write, const pg_survey *found,
                       int generation) {
    const pg_storage *storage = write->view.storage;
    if (!storage->promise->is_vast || pg_is_worth_storing(storage, 0))
        return false;
    if (d->demand->cause == PG_FOR_ALL)
        return pg_outlasts_flush(storage);
    /* Its readers could only have these computed in pieces. */
    if ((is_per_line(write) || storage == d->demand->subject) &&
        storage->size <= pg_piecewise_bytes())
        return false;
    return pg_is_too_large_to_keep(storage) ||
           (generation < MAX_VAST_GENERATION &&
            (is_per_line(write) ||
             (found->cost <= MAX_VAST_COST && found->room.nodes <= MAX_VAST_NODES)));
}

/* The large arrays that a value reads. */
typedef struct {
    int count;
    size_t bytes, dead_bytes;
    size_t shared_bytes;  /* of those that pass through this kernel too */
    size_t subject_bytes; /* of the one of those that the next kernel is about to read anyway */
    bool across;          /* one is read against its grain, as in a transpose */
} large_reads;

static bool kernel_touches(const division *d, const pg_storage *storage) {
    const pg_tape *tape = d->tape;
    for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++)
        if (read->view.storage == storage && d->computed[read->node])
            return true;
    return storage->writers & tape->bit;
}

static large_reads find_large_reads(const division *d, const pg_operand *write,
                                    const pg_survey *found) {
    large_reads large = {0};
    for (int i = 0; i < found->read_count; i++) {
        const pg_view *view = &found->reads[i]->view;
        const pg_storage *storage = view->storage;
        if (!storage || storage->size < write->view.storage->size / 16)
            continue;
        for (int axis = 0; axis < view->rank; axis++)
            large.across |= write->view.strides[axis] == write->view.itemsize &&
                            llabs(view->strides[axis]) > view->itemsize;
        int first = 0;
        while (found->reads[first]->view.storage != storage)
            first++;
        if (first < i)
            continue;
        large.count++;
        large.shared_bytes += kernel_touches(d, storage) ? storage->size : 0;
        if (storage == d->demand->subject && d->demand->cause <= PG_FOR_LOAD)
            large.subject_bytes = storage->size;
        large.bytes += storage->size;
        large.dead_bytes += storage->dead ? storage->size : 0;
    }
    return large;
}

/* The cost of the value's operations that this kernel does too. */
static int repeated_cost(const division *d, const pg_survey *found) {
    const pg_node *nodes = d->tape->nodes;
    int cost = 0;
    for (int i = 0; i < d->tape->node_count; i++)
        if (nodes[i].kind == PG_NODE_OPERATION && d->computed[i] && !d->stand_ins[i] &&
            pg_has_node(&found->nodes, i))
            cost += pg_operation_cost(nodes[i].code, nodes[nodes[i].arguments[0]].dtype);
    return cost;
}

static fate judge_by_traffic(const division *d, const pg_operand *write, const pg_survey *found) {
    size_t size = write->view.storage->size;
    large_reads large = find_large_reads(d, write, found);
    /* As in x = 2 * x: the new value is the state of a loop, and takes the old one's memory. */
    if (large.dead_bytes > size || (large.dead_bytes && large.shared_bytes == large.bytes))
        return STORE;
    /* The host, or a kernel that is no tape, most often goes on to want the steps of what it has
     * wanted: a mask is counted, and then selects. */
    int repeated = repeated_cost(d, found);
    if (repeated && d->demand->cause == PG_FOR_MEMORY)
        return STORE;
    if (found->cost <= CHEAP_COST && found->read_count <= MAX_CHEAP_READS && large.bytes <= size &&
        !large.across && d->context->engine->recipe_count < MAX_CHEAP_RECIPES)
        return SHELVE;
    /* If it proves a temporary, carrying saves a store and a load. If not, it costs a second load
     * of each shared array. A need for memory seldom comes amid an expression's temporaries. */
    size_t stake = d->demand->cause == PG_FOR_MEMORY ? 0 : size;
    bool carries = d->demand->cause != PG_FOR_ROOM &&
                   large.shared_bytes <= stake + large.subject_bytes &&
                   large.count <= MAX_CARRIED_ARRAYS && found->cost <= MAX_CARRIED_COST &&
                   repeated <= CHEAP_COST;
    return carries ? CARRY : STORE;
}

static void mark_consumed(division *d) {
    const pg_tape *tape = d->tape;
    bool needed[PG_MAX_NODES];
    pg_tape_mark_needed(tape, needed);
    memset(d->consumed, 0, (size_t)tape->node_count);
    for (int i = tape->node_count - 1; i >= 0; i--) {
        const pg_node *node = &tape->nodes[i];
        bool consumes = d->consumed[i] || (needed[i] && node->kind == PG_NODE_TRANSFORM);
        for (int k = 0; consumes && k < node->arity; k++)
            d->consumed[node->arguments[k]] = true;
    }
}

static fate judge(division *d, int number) {
    const pg_operand *write = &d->tape->writes[number];
    const pg_storage *storage = write->view.storage;
    pg_expression e;
    pg_survey found;
    if (!describe(d, write, &e, &found))
        return STORE;
    int generation = pg_generation_of(&found, d->tape);
    if (generation == MAX_GENERATION)
        return STORE;
    pg_assess_promise(&found, d->tape, write);
    if (d->lacks_room[number] || storage->promise->refusals >= 2 ||
        stays_vast(d, write, &found, generation))
        return SHELVE;
    /* A fault is reported by the kernel that computes it, so that one is not put off. */
    if (d->demand->cause == PG_FOR_ALL || storage == d->demand->subject ||
        (generation && !found.transforms) || is_per_line(write) || found.gathers || found.reports ||
        reads_what_will_change(d, &found))
        return STORE;
    bool was_superseded = found.transforms && write->times_borrowed;
    if (was_superseded || (d->tape->transforms && d->consumed[write->node])) {
        if (d->stores_consumed)
            return STORE;
        d->forecasts[number] = pg_forecast_for(d->tape, write);
        return pg_forecast_spares(d->forecasts[number]) ? SHELVE : STORE;
    }
    if (found.transforms)
        return STORE;
    /* A sum that is written out repeats the loads of a whole line for each element. */
    return found.writes_out_sums ? STORE : judge_by_traffic(d, write, &found);
}

static bool must_store(const division *d, const pg_storage *storage) {
    return !storage->promise || storage->size <= pg_settings.large_bytes ||
           (storage == d->demand->subject && d->demand->cause != PG_FOR_READER);
}

/* Earlier values first, since what is decided for them changes what later ones would read. */
static void decide(division *d) {
    const pg_tape *tape = d->tape;
    memset(d->computed, 0, (size_t)tape->node_count * sizeof *d->computed);
    memset(d->stand_ins, 0, (size_t)tape->node_count * sizeof *d->stand_ins);
    offer_copies_of(d, NULL);
    if (tape->transforms)
        mark_consumed(d);
    for (int i = 0; i < tape->write_count; i++) {
        d->fates[i] = UNDECIDED;
        d->forecasts[i] = NULL;
        if (must_store(d, tape->writes[i].view.storage))
            decide_to_store(d, i);
    }
    for (;;) {
        int next = -1;
        for (int i = 0; i < tape->write_count; i++)
            if (d->fates[i] == UNDECIDED &&
                (next < 0 || tape->writes[i].node < tape->writes[next].node))
                next = i;
        if (next < 0)
            break;
        const pg_operand *write = &tape->writes[next];
        if ((d->fates[next] = judge(d, next)) == STORE)
            decide_to_store(d, next);
        else if (is_per_line(write) && d->summed_axis < 0)
            d->stand_ins[write->node] = write;
    }
    /* A later value may have brought the work of one that is carried into this kernel. */
    for (int i = 0; i < tape->write_count; i++)
        if (d->fates[i] == CARRY && d->computed[tape->writes[i].node] && judge(d, i) == STORE)
            decide_to_store(d, i);
}

/* The recipe of a - a.max(1)[:, None] reads the maxima, which the program may not have kept. These
 * functions give such results storage of their own, for the length of the flush. */

static int name_result(division *d, int node) {
    pg_tape *tape = d->tape;
    for (const pg_operand *write = tape->writes; write < tape->writes + tape->write_count; write++)
        if (write->node == node && is_per_line(write) && can_stand_in(write))
            return 0;
    if (tape->write_count == PG_MAX_WRITES)
        return 0;
    pg_view view;
    int order[PG_MAX_RANK];
    view.rank = tape->rank;
    pg_view_set_dtype(&view, tape->nodes[node].dtype);
    for (int axis = 0; axis < tape->rank; axis++) {
        view.shape[axis] = tape->plan.axes >> axis & 1 ? 1 : tape->shape[axis];
        order[axis] = tape->plan.order[axis];
    }
    if (pg_view_promise(&view, d->context, order) < 0)
        return -1;
    d->results[d->result_count++] = view.storage;
    view.storage->promise->was_read = true;
    for (int axis = 0; axis < tape->rank; axis++) {
        view.strides[axis] *= view.shape[axis] > 1;
        view.shape[axis] = tape->shape[axis];
    }
    pg_tape_add_write(tape, PG_ROLE_STORE_PER_LINE, &view, node, 0);
    return 0;
}

/* Whether a node differs along a line, given the answers for the nodes before it. */
static bool varies_along_lines(const pg_tape *tape, const pg_node *node, const bool *varies) {
    if (node->kind == PG_NODE_REDUCTION || node->kind == PG_NODE_SCALAR)
        return false;
    for (int i = 0; i < node->arity; i++)
        if (varies[node->arguments[i]])
            return true;
    if (node->kind == PG_NODE_OPERATION || node->kind == PG_NODE_GATHER)
        return false;
    const pg_operand *read = &tape->reads[node->slot];
    for (int axis = 0; axis < tape->rank; axis++)
        if (tape->plan.axes >> axis & 1 && pg_varies_along(&read->view, &read->bounds, axis))
            return true;
    return false;
}

static bool may_be_shelved(const division *d, int number) {
    const pg_storage *storage = d->tape->writes[number].view.storage;
    return !must_store(d, storage) && (d->lacks_room[number] || pg_is_vast(storage));
}

static int name_results(division *d) {
    const pg_tape *tape = d->tape;
    bool varies[PG_MAX_NODES] = {0}, wanted[PG_MAX_NODES] = {0};
    if (!tape->plan.axes || d->summed_axis >= 0)
        return 0;
    for (int i = 0; i < tape->write_count; i++) {
        const pg_operand *write = &tape->writes[i];
        wanted[write->node] |=
            write->role == PG_ROLE_STORE && tape->nodes[write->node].depth && may_be_shelved(d, i);
    }
    for (int i = 0; i < tape->node_count; i++)
        varies[i] = varies_along_lines(tape, &tape->nodes[i], varies);
    for (int i = tape->node_count - 1; i >= 0; i--) {
        if (!wanted[i] || !tape->nodes[i].depth)
            continue;
        if (!varies[i] && name_result(d, i) < 0)
            return -1;
        for (int k = 0; varies[i] && k < tape->nodes[i].arity; k++)
            wanted[tape->nodes[i].arguments[k]] = true;
    }
    return 0;
}

static int axis_of_short_sums(const pg_tape *tape) {
    for (const pg_node *node = tape->nodes; node < tape->nodes + tape->node_count; node++)
        if (node->kind == PG_NODE_REDUCTION &&
            (node->code != PG_REDUCER_SUM || node->dtype == PG_FLOAT16 || node->depth > 1))
            return -1;
    return tape->bound_bytes ? -1 : pg_short_reduced_axis(tape, PG_SHORT_LINE);
}

/* A read of the tape that has been lent to a snapshot, and where it was. */
typedef struct {
    pg_view *view;
    pg_storage *storage;
    int64_t offset;
} lent_read;

static int write_recipe(division *d, int number) {
    pg_tape *tape = d->tape;
    const pg_operand *write = &tape->writes[number];
    pg_expression e;
    pg_survey found;
    /* It could be described when its fate was decided, and what stands in since only shortens it.
     */
    describe(d, write, &e, &found);
    pg_tape *recipe = d->recipes[number] = pg_tape_new_closed(d->context, tape);
    if (!recipe)
        return -1;
    recipe->generation = 1 + pg_generation_of(&found, tape);
    if (!found.transforms) /* it may be halved */
        memcpy(recipe->shape, write->view.shape, (size_t)tape->rank * sizeof *tape->shape);

    /* While the value is copied, its reads of memory that this flush changes point to snapshots. */
    lent_read lent[PG_MAX_READS];
    int count = 0, status = 0;
    for (int i = 0; i < found.read_count && status == 0; i++) {
        if (!changes_in_flush(d, found.reads[i]))
            continue;
        pg_operand *read = &tape->reads[found.reads[i] - tape->reads];
        lent[count] = (lent_read){&read->view, read->view.storage, read->view.offset};
        count += (status = pg_take_snapshot(&read->view, &read->bounds)) == 0;
    }
    if (status == 0) {
        pg_operand_copy(recipe->writes, write);
        recipe->writes->node = pg_express(recipe, &e, write->node);
        recipe->write_count = 1;
        if (is_per_line(write))
            recipe->plan = tape->plan;
        pg_recipe_hold_reads(recipe);
    }
    while (count--) {
        pg_storage_release(lent[count].view->storage);
        lent[count].view->storage = lent[count].storage;
        lent[count].view->offset = lent[count].offset;
    }
    return status;
}

/* Whether a write can go over a dead array, each element after its thread has loaded it. */
static bool can_donate(const division *d, const pg_storage *dead, const pg_view *written) {
    const pg_tape *tape = d->tape;
    if (!dead || !dead->dead || !dead->block || dead->size != written->storage->size ||
        dead->readers != tape->bit || dead->dependents || dead->escaped || dead->known_to_kernels ||
        dead->block->used_on_stream || dead->block->used_by_peer)
        return false;
    for (int i = 0; i < tape->write_count; i++)
        if (d->donors[i] == dead)
            return false;
    for (const pg_operand *read = tape->reads; read < tape->reads + tape->read_count; read++) {
        const pg_view *view = &read->view;
        if (!d->computed[read->node] || !view->storage)
            continue;
        /* A run in pieces can fail halfway, and must be able to start again. */
        if (view->storage->promise)
            return false;
        if (view->storage == dead &&
            (read->role != PG_ROLE_LOAD || read->bounds.count || view->offset ||
             view->itemsize != written->itemsize || !pg_same_layout(view, written)))
            return false;
    }
    return true;
}

/* Returns -1 with the write that found no room in *failed. */
static int find_memory(division *d, int *failed) {
    const pg_tape *tape = d->tape;
    for (int i = 0; i < tape->write_count; i++) {
        const pg_operand *write = &tape->writes[i];
        if (d->fates[i] != STORE || !write->view.storage->promise)
            continue;
        for (int k = 0; k < tape->read_count && !d->donors[i] && !is_per_line(write); k++)
            if (can_donate(d, tape->reads[k].view.storage, &write->view))
                d->donors[i] = tape->reads[k].view.storage;
        if (!d->donors[i] && pg_promise_keep(write->view.storage) < 0)
            return *failed = i, -1;
    }
    return 0;
}

static void forget_plans(division *d) {
    for (int i = 0; i < PG_MAX_WRITES; i++) {
        pg_recipe_free(d->context, d->recipes[i]);
        d->recipes[i] = NULL;
        d->donors[i] = NULL;
    }
}

/* Settles each write's fate, and gives it a recipe or memory. A value that finds no room is shelved
 * if it can be, which may change the fates of the rest. */
static int prepare(division *d) {
    for (;;) {
        if (name_results(d) < 0)
            return -1;
        decide(d);
        for (int i = 0; i < d->tape->write_count; i++)
            if (d->fates[i] != STORE && write_recipe(d, i) < 0)
                return -1;
        int failed;
        if (find_memory(d, &failed) == 0)
            return 0;
        pg_storage *storage = d->tape->writes[failed].view.storage;
        if (pg_last_error_kind() != PG_MEMORY_ERROR)
            return -1;
        if (d->tape->transforms && !d->stores_consumed) {
            d->stores_consumed = true;
        } else if (!d->lacks_room[failed] && !must_store(d, storage)) {
            d->lacks_room[failed] = true;
        } else {
            storage->promise->refusals++;
            return -1;
        }
        forget_plans(d);
    }
}

/* Runs the writes that are to be stored. Whatever comes of it, the tape is then as it was. */
static int run_stores(division *d) {
    pg_tape *tape = d->tape;
    int count = tape->write_count, stored = 0;
    for (int i = 0; i < count; i++) {
        if (d->donors[i])
            tape->writes[i].view.storage->address = d->donors[i]->address;
        if (d->fates[i] == STORE)
            pg_operand_copy(&tape->writes[stored++], &tape->writes[i]);
        else
            pg_operand_copy(&d->empty->writes[i], &tape->writes[i]);
    }
    tape->write_count = stored;
    int status = pg_tape_run(d->context, tape, d->demand->reason);
    tape->write_count = count;
    for (int i = count - 1; i >= 0; i--) {
        pg_operand_copy(&tape->writes[i],
                        d->fates[i] == STORE ? &tape->writes[--stored] : &d->empty->writes[i]);
        if (d->donors[i] && status < 0)
            tape->writes[i].view.storage->address = 0;
    }
    return status;
}

static void finish(division *d) {
    pg_tape *tape = d->tape;
    int count = tape->write_count;
    for (int i = 0; i < count; i++) {
        pg_storage *storage = tape->writes[i].view.storage;
        if (d->forecasts[i])
            pg_forecast_note_use(d->forecasts[i], d->recipes[i] ? storage->promise : NULL);
        if (d->donors[i]) {
            storage->block = d->donors[i]->block;
            d->donors[i]->block = NULL;
            pg_promise_end(storage);
        } else if (d->recipes[i]) {
            pg_recipe_install(d->recipes[i]);
        }
    }
    pg_tape_reset(d->context, tape);
    for (int i = 0; i < count; i++)
        if (d->fates[i] == CARRY && tape->cost + d->recipes[i]->cost <= MAX_CARRIED_COST)
            pg_recipe_reopen(d->recipes[i], tape);
}

int pg_tape_flush_sparingly(pg_context *context, pg_tape *tape, const pg_demand *demand) {
    division d;
    memset(&d, 0, offsetof(division, computed));
    d.context = context;
    d.tape = tape;
    d.demand = demand;
    d.summed_axis = axis_of_short_sums(tape);
    d.result_count = 0;
    int status =
        !(d.empty = pg_tape_new_closed(context, tape)) || prepare(&d) < 0 ? -1 : run_stores(&d);
    if (status == 0)
        finish(&d);
    else
        forget_plans(&d);
    while (d.result_count)
        pg_storage_release(d.results[--d.result_count]);
    pg_tape_free_closed(context, d.empty);
    return status;
}
