/* Makes the selection network of a tile of results.
 *
 * The elements that all the tile's windows share are sorted once. Then the tile is halved, and each
 * half merges in the elements that its own windows share, and so on down to single results. At each
 * step, those that are too low or too high to have the rank are dropped. This follows Adams, "Fast
 * Median Filters Using Separable Sorting Networks" (2021), for footprints of any shape.
 *
 * No step is made twice, so a row that two halves both need is sorted once. Steps that lead to no
 * result are left out of the text. */
#include <stdlib.h>

#include "engine/ranks/ranks.h"

enum { MAX_STEPS = 1 << 16, MAX_RESULTS = 16, MAX_PLACES = MAX_RESULTS * PG_NETWORK_BOX };

typedef enum { LOAD = 1, LOWER, HIGHER } step_kind;

typedef struct {
    uint16_t a, b; /* earlier steps; for LOAD, `a` is a place */
    uint8_t kind;
    bool is_needed;
} step;

/* Places, or steps whose values are in rising order. */
typedef struct {
    int count;
    uint16_t items[PG_NETWORK_ELEMENTS];
} list;

typedef struct {
    const pg_network *network;
    int span[PG_NETWORK_AXES], places, step_count;
    uint16_t results[MAX_RESULTS];
    uint32_t users[MAX_PLACES]; /* a bit for each result whose window has this place */
    step steps[MAX_STEPS];
    uint16_t known[2 * MAX_STEPS]; /* a hash table of steps; step 0 is none */
} builder;

static void append(list *to, int item) { to->items[to->count++] = (uint16_t)item; }

static list part_of(const list *whole, int start, int end, int stride) {
    list part = {0};
    for (int i = start; i < end && i < whole->count; i += stride)
        append(&part, whole->items[i]);
    return part;
}

static int step_for(builder *self, step_kind kind, int a, int b) {
    step wanted = {(uint16_t)(a > b ? a : b), (uint16_t)(a > b ? b : a), (uint8_t)kind, false};
    size_t slot = (wanted.a * 40503u + wanted.b * 2654435761u + kind) % PG_COUNT(self->known);
    for (; self->known[slot]; slot = (slot + 1) % PG_COUNT(self->known)) {
        const step *old = &self->steps[self->known[slot]];
        if (old->kind == kind && old->a == wanted.a && old->b == wanted.b)
            return self->known[slot];
    }
    if (self->step_count == MAX_STEPS - 1)
        return 0;
    self->steps[++self->step_count] = wanted;
    return self->known[slot] = (uint16_t)self->step_count;
}

/* Batcher's odd-even merge, for any two lengths. */
static list merged(builder *self, const list *a, const list *b) {
    if (!a->count || !b->count)
        return a->count ? *a : *b;
    list all = {0}, evens = *a, odds = *b;
    int next = 0;
    if (a->count + b->count > 2) {
        list from_a = part_of(a, 0, a->count, 2), from_b = part_of(b, 0, b->count, 2);
        evens = merged(self, &from_a, &from_b);
        from_a = part_of(a, 1, a->count, 2), from_b = part_of(b, 1, b->count, 2);
        odds = merged(self, &from_a, &from_b);
        append(&all, evens.items[next++]);
    }
    for (int i = 0; i < odds.count || next < evens.count; i++, next++)
        if (i < odds.count && next < evens.count) {
            append(&all, step_for(self, LOWER, odds.items[i], evens.items[next]));
            append(&all, step_for(self, HIGHER, odds.items[i], evens.items[next]));
        } else {
            append(&all, i < odds.count ? odds.items[i] : evens.items[next]);
        }
    return all;
}

/* One rank of the merge: the least, over all ways to take rank + 1 elements from the two fronts, of
 * the greatest one taken. */
static int selected(builder *self, const list *a, const list *b, int rank) {
    int least = 0;
    for (int from_a = 0; from_a <= a->count; from_a++) {
        int from_b = rank + 1 - from_a;
        if (from_b < 0 || from_b > b->count)
            continue;
        int greatest = !from_a ? b->items[from_b - 1]
                       : !from_b
                           ? a->items[from_a - 1]
                           : step_for(self, HIGHER, a->items[from_a - 1], b->items[from_b - 1]);
        least = least ? step_for(self, LOWER, least, greatest) : greatest;
    }
    return least;
}

/* The places rise. They are cut between planes or rows if they have several, so that the same parts
 * recur, and otherwise near the middle. */
static list sorted(builder *self, const list *places) {
    list values = {0};
    if (places->count == 1)
        append(&values, step_for(self, LOAD, places->items[0], 0));
    if (places->count <= 1)
        return values;
    int first = places->items[0], last = places->items[places->count - 1], unit = 1;
    for (int axis = self->network->axis_count - 1; axis > 0; axis--) {
        int wider = unit * self->span[axis];
        if (first / wider == last / wider)
            break;
        unit = wider;
    }
    int cut = 0;
    for (int i = 1; i < places->count; i++)
        if (places->items[i] / unit != places->items[i - 1] / unit &&
            abs(2 * i - places->count) < abs(2 * cut - places->count))
            cut = i;
    list front = part_of(places, 0, cut, 1), back = part_of(places, cut, places->count, 1);
    front = sorted(self, &front), back = sorted(self, &back);
    return merged(self, &front, &back);
}

static int at_least_zero(int number) { return number > 0 ? number : 0; }

/* What some results have in common. */
typedef struct {
    uint32_t results;
    list candidates;
    int rank;   /* of each result, among the candidates and the unseen elements */
    int unseen; /* in each window */
} shared_work;

/* Adds the elements that these results share, which are some of the parent's. */
static shared_work narrowed(builder *self, const shared_work *parent, uint32_t results) {
    list added = {0};
    for (int place = 0; place < self->places; place++)
        if (!(results & ~self->users[place]) && parent->results & ~self->users[place])
            append(&added, place);
    added = sorted(self, &added);
    const list *old = &parent->candidates;
    int unseen = parent->unseen - added.count, high = parent->rank;
    int low = at_least_zero(high - unseen);
    /* Some cannot reach the ranks from low to high even if all of the other list is below them. */
    int old_start = at_least_zero(low - added.count), added_start = at_least_zero(low - old->count);
    list a = part_of(old, old_start, high + 1, 1), b = part_of(&added, added_start, high + 1, 1);
    int dropped = old_start + added_start;
    shared_work work = {results, {0}, high - low, unseen};
    if (unseen) {
        list all = merged(self, &a, &b);
        work.candidates = part_of(&all, low - dropped, high - dropped + 1, 1);
    } else {
        append(&work.candidates, selected(self, &a, &b, high - dropped));
    }
    return work;
}

/* The results are numbered in C order through a tile of powers of two, so halving them along an
 * axis is choosing one bit of their numbers. The bits in `undecided` are still open. */
static void finish(builder *self, const shared_work *work, unsigned undecided) {
    if (!undecided) {
        self->results[__builtin_ctz(work->results)] = work->candidates.items[0];
        return;
    }
    unsigned chosen = 0, lowest = 1;
    int longest = 0;
    for (int axis = self->network->axis_count; axis--; lowest *= self->network->tile[axis]) {
        int length = (int)(undecided / lowest % self->network->tile[axis]) + 1;
        if (length > 1 && length >= longest)
            longest = length, chosen = lowest * (unsigned)length / 2;
    }
    for (unsigned side = 0; side <= chosen; side += chosen) {
        uint32_t half = 0;
        for (unsigned result = 0; result < MAX_RESULTS; result++)
            half |= (uint32_t)((result & chosen) == side) << result;
        shared_work part = narrowed(self, work, work->results & half);
        finish(self, &part, undecided & ~chosen);
    }
}

/* The place of the element that has this number in a box at the tile's corner. */
static int place_of(const builder *self, const uint16_t *box, int number) {
    int place = 0;
    for (int axis = self->network->axis_count, unit = 1; axis--; unit *= self->span[axis]) {
        place += number % box[axis] * unit;
        number /= box[axis];
    }
    return place;
}

static void write_needed_steps(FILE *out, builder *self, int result_count) {
    for (int result = 0; result < result_count; result++)
        self->steps[self->results[result]].is_needed = true;
    for (step *each = self->steps + self->step_count; each > self->steps; each--)
        if (each->is_needed && each->kind != LOAD)
            self->steps[each->a].is_needed = self->steps[each->b].is_needed = true;
    for (int i = 1; i <= self->step_count; i++) {
        const step *each = &self->steps[i];
        if (each->is_needed && each->kind == LOAD)
            fprintf(out, "Value v%d = at(%d);\n", i, each->a);
        else if (each->is_needed)
            fprintf(out, "Value v%d = %s(v%d, v%d);\n", i, each->kind == LOWER ? "lower" : "higher",
                    each->a, each->b);
    }
    for (int result = 0; result < result_count; result++)
        fprintf(out, "results[%d] = v%d;\n", result, self->results[result]);
}

void pg_write_network(FILE *out, const pg_network *network) {
    builder *self = calloc(1, sizeof *self);
    if (!self) {
        fputs("#error the host has no memory left to make a network\n", out);
        return;
    }
    int result_count = 1, box = 1;
    self->network = network;
    self->places = 1;
    for (int axis = 0; axis < network->axis_count; axis++) {
        self->places *= self->span[axis] = network->shape[axis] + network->tile[axis] - 1;
        result_count *= network->tile[axis];
        box *= network->shape[axis];
    }
    for (int i = 0; i < box; i++)
        for (int result = 0; result < result_count && network->footprint[i / 8] >> i % 8 & 1;
             result++)
            self->users[place_of(self, network->shape, i) +
                        place_of(self, network->tile, result)] |= 1u << result;
    /* No place is used by the result after the last, so this has seen nothing. */
    shared_work nothing = {~0u, {0}, network->rank, network->count};
    shared_work whole = narrowed(self, &nothing, (1u << result_count) - 1);
    finish(self, &whole, (unsigned)result_count - 1);
    write_needed_steps(out, self, result_count);
    free(self);
}
