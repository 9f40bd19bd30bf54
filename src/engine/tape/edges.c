/* Bounded reads in a program: their numbers as arguments, and a quicker way round their rules.
 *
 * Bounds with equal numbers are given the same words of the arguments. The compiler then sees the
 * same arithmetic, and does it once for all the reads of a stencil.
 *
 * A bound that differs between a thread's lanes makes each lane a load of its own. But few threads
 * are at an edge. The others take the *plain path*, after one test that the *guarded* coordinates
 * of all their lanes are within their extents. There those bounds are mere strides, so a load may
 * be packed, and in roll(a, 1) + a the first load takes all but one of its lanes from the second.
 * kernels/pg/fused/bounds.cuh is the kernel's side of this. */
#include <stdlib.h>

#include "engine/tape/program.h"
#include "engine/tuning.h"

/* The distance is in the key, so a loop over shifts would compile a kernel for each one allowed. */
enum { MAX_LANES_APART = 2 };
/* A warp with a thread off the path takes several times as long, so at most one in so many may. */
enum { WARPS_FOR_EACH_AT_AN_EDGE = 8 };
/* What a thread on the path needs besides its loaded values, if its work costs no more than this.
 */
enum { WORKING_REGISTERS = 22, MAX_LIGHT_COST = 32 };

static int64_t step_of(const pg_program *program, const pg_bound *bound, int merged_axis) {
    return program->axes[merged_axis] < 0 ? 0 : bound->steps[program->axes[merged_axis]];
}

static bool varies_along_lanes(const pg_program *program, const pg_bound *bound) {
    const pg_key *key = &program->key;
    int last = pg_lane_axis(key), first = key->affine ? last : key->lanes_on_y ? key->rank[0] : 0;
    for (int axis = first; axis <= last && key->lanes > 1; axis++)
        if (step_of(program, bound, axis))
            return true;
    return false;
}

bool pg_has_bound_along_lanes(const pg_program *program, const pg_operand *operand) {
    for (int i = 0; i < pg_bound_count(operand); i++)
        if (varies_along_lanes(program, &operand->bounds.each[i]))
            return true;
    return false;
}

/* A coordinate's first, least and greatest values. */
typedef struct {
    int64_t start, low, high;
} course;

static int64_t values_inside(course c, int64_t extent) {
    return (c.high < extent ? c.high + 1 : extent) - (c.low > 0 ? c.low : 0);
}

/* One that wraps is moved by a whole turn if more of it then lies within its extent. */
static course course_of(const pg_program *program, const pg_bound *bound) {
    course c = {bound->start, bound->start, bound->start};
    for (int axis = 0; axis < pg_key_rank(&program->key); axis++) {
        int64_t span = step_of(program, bound, axis) * (program->extents[axis] - 1);
        *(span < 0 ? &c.low : &c.high) += span;
    }
    int64_t extent = bound->extent, turn = c.high < extent ? extent : c.low >= 0 ? -extent : 0;
    course turned = {c.start + turn, c.low + turn, c.high + turn};
    return bound->rule == PG_WRAP && values_inside(turned, extent) > values_inside(c, extent)
               ? turned
               : c;
}

/* Not so for a border's bound, which most positions are beyond, nor along short rows, where most
 * warps have an end of one. */
static bool is_worth_guarding(const pg_program *program, const pg_bound *bound) {
    const pg_key *key = &program->key;
    course c = course_of(program, bound);
    int64_t values = c.high - c.low + 1, outside = values - values_inside(c, bound->extent);
    int64_t of_a_warp = llabs(step_of(program, bound, pg_lane_axis(key))) * key->lanes *
                        (key->lanes_on_y ? 1 : PG_WARP_THREADS);
    return varies_along_lanes(program, bound) &&
           outside + 2 * of_a_warp <= values / WARPS_FOR_EACH_AT_AN_EDGE;
}

/* Appends a bound's words to the arguments, unless those of an earlier one will do. */
static void place_bound(pg_program *program, pg_key_bound *entry, const pg_bound *bound) {
    pg_key *key = &program->key;
    const pg_key_operand *operands = pg_key_operands(key);
    int64_t *words = program->strides + key->stride_set_count * pg_key_rank(key);
    int64_t *draft = words + key->bound_words;
    course c = course_of(program, bound);
    key->wide |=
        c.low < -PG_NARROW_LIMIT || c.high > PG_NARROW_LIMIT || bound->extent > PG_NARROW_LIMIT;
    int count = 0;
    draft[count++] = c.start;
    draft[count++] = bound->extent;
    for (int axis = 0; axis < pg_key_rank(key); axis++)
        if (step_of(program, bound, axis)) {
            entry->axes |= 1u << axis;
            draft[count++] = step_of(program, bound, axis);
        }
    const pg_key_bound *twin = pg_key_bounds(key);
    while (twin < entry &&
           (twin->axes != entry->axes || !pg_same_extents(words + twin->first_word, draft, count)))
        twin++;
    entry->first_word = twin < entry ? twin->first_word : key->bound_words;
    key->bound_words += (uint16_t)(twin < entry ? 0 : count);
    if (operands[entry->operand].role == PG_ROLE_INSIDE)
        return;

    int64_t stride = bound->stride >> pg_unit_shift(program, entry->operand);
    while (twin < entry &&
           (twin->first_word != entry->first_word ||
            operands[twin->operand].role == PG_ROLE_INSIDE || words[twin->stride_word] != stride))
        twin++;
    entry->stride_word = twin < entry ? twin->stride_word : key->bound_words++;
    words[entry->stride_word] = stride;
}

static bool may_go_plain(const pg_key *key, int operand) {
    int access = pg_key_operands(key)[operand].access;
    return pg_always_loads(key, operand) &&
           (access == PG_ACCESS_EACH || access == PG_ACCESS_PACKED);
}

/* A load as it is on the plain path. False if a bound still differs between its lanes. */
static bool make_plain(const pg_program *program, int operand, pg_operand *plain) {
    if (!may_go_plain(&program->key, operand))
        return false;
    const pg_operand *load = program->operands[operand];
    pg_view *view = &plain->view;
    pg_view_copy(view, &load->view);
    plain->role = PG_ROLE_LOAD;
    plain->bounds.count = 0;
    for (const pg_bound *bound = load->bounds.each; bound < load->bounds.each + load->bounds.count;
         bound++) {
        if (!is_worth_guarding(program, bound)) {
            pg_bound_copy(&plain->bounds.each[plain->bounds.count++], bound, view->rank);
            continue;
        }
        view->offset += course_of(program, bound).start * bound->stride;
        for (int axis = 0; axis < view->rank; axis++)
            view->strides[axis] += bound->steps[axis] * bound->stride;
    }
    return !pg_has_bound_along_lanes(program, plain);
}

/* Looks for another load that has most of this one's lanes: one that is packed, or comes earlier.
 */
static void find_anchor(pg_program *program, int operand, pg_operand *plain) {
    const pg_key *key = &program->key;
    pg_key_operand *operands = pg_key_operands(key);
    int64_t offset = plain->view.offset,
            pace = plain->view.strides[program->axes[pg_lane_axis(key)]];
    for (int i = 0; pace && i < key->operand_count; i++) {
        bool is_candidate = operands[i].plain_access == PG_ACCESS_PACKED ||
                            (operands[i].plain_access == PG_ACCESS_STRIDED && i < operand);
        pg_operand other;
        if (!is_candidate || program->operands[i]->view.storage != plain->view.storage ||
            !make_plain(program, i, &other))
            continue;
        int64_t gap = offset - other.view.offset, distance = gap / pace;
        other.view.offset = offset;
        if (gap % pace == 0 && llabs(distance) <= MAX_LANES_APART && llabs(distance) < key->lanes &&
            pg_is_same_read(&other, &plain->view, &plain->bounds)) {
            operands[operand].plain_access = PG_ACCESS_BESIDE;
            operands[operand].anchor = (uint8_t)i;
            operands[operand].distance = (int8_t)distance;
            return;
        }
    }
}

/* A kernel has the path only if it saves some loads. Not if it draws, as a draw's lanes must stay
 * together; it takes longer than its loads anyway. */
static void choose_plain_accesses(pg_program *program) {
    pg_key *key = &program->key;
    pg_key_operand *operands = pg_key_operands(key);
    pg_operand plain;
    key->has_plain_path = false;
    for (int i = 0; i < key->operand_count; i++) {
        operands[i].plain_access = operands[i].access;
        operands[i].anchor = operands[i].distance = 0;
    }
    if (!key->adjacent || key->lanes == 1 || program->draws || key->transforms)
        return;
    for (int i = 0; i < key->operand_count; i++) {
        if (make_plain(program, i, &plain))
            operands[i].plain_access = pg_can_pack(program, &plain) ? PG_ACCESS_PACKED
                                       : key->affine                ? PG_ACCESS_STRIDED
                                                                    : PG_ACCESS_EACH;
    }
    for (int i = 0; i < key->operand_count; i++) {
        if (operands[i].plain_access != PG_ACCESS_PACKED && make_plain(program, i, &plain))
            find_anchor(program, i, &plain);
        key->has_plain_path |= operands[i].plain_access != operands[i].access &&
                               operands[i].plain_access != PG_ACCESS_STRIDED;
    }
}

bool pg_packs_on_plain_path(pg_program *program) {
    choose_plain_accesses(program);
    for (int i = 0; i < program->key.operand_count; i++) {
        const pg_operand *operand = program->operands[i];
        int access = pg_key_operands(&program->key)[i].plain_access;
        if (pg_is_traffic(&program->key, i) && access != PG_ACCESS_PACKED &&
            access != PG_ACCESS_BESIDE && pg_streams_along_lanes(program, operand) &&
            !pg_can_pack(program, operand))
            return false;
    }
    return program->key.has_plain_path;
}

/* Left to itself, the compiler saves registers by using the first of many loads before it issues
 * the last, so a thread waits for memory twice. Told how many it may have, it uses them. */
static uint8_t blocks_with_all_loads_in_flight(const pg_program *program) {
    const pg_key *key = &program->key;
    int registers = WORKING_REGISTERS;
    for (int i = 0; i < key->operand_count; i++) {
        const pg_key_operand *entry = &pg_key_operands(key)[i];
        int lanes = entry->plain_access == PG_ACCESS_BESIDE ? abs(entry->distance) : key->lanes;
        registers += pg_always_loads(key, i) ? lanes * ((pg_dtypes[entry->dtype].size + 3) / 4) : 0;
    }
    int blocks = PG_REGISTERS_PER_MULTIPROCESSOR / PG_BLOCK_THREADS / registers;
    return program->cost <= MAX_LIGHT_COST && !key->wide ? (uint8_t)blocks : 0;
}

void pg_place_bounds(pg_program *program) {
    pg_key *key = &program->key;
    choose_plain_accesses(program);
    if (key->has_plain_path && key->lanes_on_y)
        key->min_blocks = blocks_with_all_loads_in_flight(program);
    pg_key_bound *entry = pg_key_bounds(key);
    for (int i = 0; i < key->operand_count; i++)
        for (int k = 0; k < pg_bound_count(program->operands[i]); k++, entry++) {
            const pg_bound *bound = &program->operands[i]->bounds.each[k];
            *entry = (pg_key_bound){.rule = (uint8_t)bound->rule,
                                    .operand = (uint8_t)i,
                                    .is_guarded = key->has_plain_path && may_go_plain(key, i) &&
                                                  is_worth_guarding(program, bound)};
            place_bound(program, entry, bound);
        }
}
