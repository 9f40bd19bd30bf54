/* Spreading an iteration space over threads. kernels/pg/fused/cursor.cuh explains the terms. */
#include <stdlib.h>
#include <string.h>

#include "engine/tape/program.h"

enum {
    BLOCK = 256,
    LARGE_BLOCK = 1024,
    WARP = 32,
    WORD_BYTES = 16,   /* the widest access */
    SECTOR_BYTES = 32, /* the least that memory delivers */
    /* Up to here a launch outlasts the kernel, and one lane compiles fastest. */
    MAX_SINGLE_LANE_ELEMENTS = 1 << 16,
    MAX_LANE_COST = 512,  /* lanes multiply the code */
    MAX_LANE_BYTES = 256, /* and the registers */
    /* Constants, not the device's counts, so that sums do not depend on the GPU. */
    BUSY_BLOCKS = 2048,
    BUSY_THREADS = 1 << 17,
    MAX_UNSPLIT_LINE = 1 << 14,
    /* With so few lines most multiprocessors would idle, so shorter ones are split too. */
    FEW_LINES = 32,
    MAX_UNSPLIT_LINE_IF_FEW = 1 << 12,
};

static const int64_t NARROW_LIMIT = INT32_MAX - (1 << 24); /* room for threads past the end */

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static int64_t power_of_two_from(int64_t n, int64_t most) {
    int64_t power = 1;
    while (power < n && power < most)
        power *= 2;
    return power;
}

/* From slowest to fastest in the view's memory; broadcast axes count as slowest. */
static void sort_axes(const pg_view *view, uint8_t *order) {
    for (int axis = 0; axis < view->rank; axis++) {
        uint64_t stride = (uint64_t)llabs(view->strides[axis]) - 1;
        int at = axis;
        for (; at && (uint64_t)llabs(view->strides[order[at - 1]]) - 1 < stride; at--)
            order[at] = order[at - 1];
        order[at] = (uint8_t)axis;
    }
}

static void count_lines(uint32_t axes, const int64_t *shape, int rank, int64_t *lines,
                        int64_t *length) {
    *lines = *length = 1;
    for (int axis = 0; axis < rank; axis++)
        *(axes >> axis & 1 ? length : lines) *= shape[axis];
}

static void plan_rows(pg_reduction_plan *plan, int64_t lines, int64_t length) {
    int64_t packs = pg_divide_up(length, plan->lanes);
    /* About four steps a thread, or fewer where that would leave the device idle. */
    int64_t threads = power_of_two_from(packs / 4, LARGE_BLOCK / 2);
    while (length > PG_SHORT_LINE && threads < smaller(packs, LARGE_BLOCK) &&
           threads * lines < BUSY_THREADS)
        threads *= 2;
    if (length > (lines < FEW_LINES ? MAX_UNSPLIT_LINE_IF_FEW : MAX_UNSPLIT_LINE) &&
        lines < BUSY_BLOCKS / 4) {
        threads = BLOCK;
        plan->splits = (uint32_t)smaller(BUSY_BLOCKS / lines, packs / threads);
    }
    plan->block[0] = (uint32_t)threads;
    plan->block[1] =
        (uint32_t)larger(larger(1, WARP / threads), power_of_two_from(lines, BLOCK / threads));
}

/* The lines that lie side by side in memory, such as the 3 of an (n, m, 3) summed over m. */
static int64_t adjacent_lines(const pg_reduction_plan *plan, const pg_view *input) {
    int64_t count = 1;
    for (int i = input->rank - 1; !(plan->axes >> plan->order[i] & 1); i--)
        count *= input->shape[plan->order[i]];
    return count;
}

static void plan_columns(pg_reduction_plan *plan, int64_t lines, int64_t length, int64_t adjacent) {
    int64_t packs = pg_divide_up(lines, plan->lanes);
    /* A warp goes across about as far as memory is contiguous, and from there down the lines. */
    int64_t across = power_of_two_from(larger(2, pg_divide_up(adjacent, plan->lanes)), WARP);
    int64_t rows = power_of_two_from(length / 4, packs >= BUSY_THREADS ? WARP / across : BLOCK);
    int64_t columns = power_of_two_from(packs, larger(across, BLOCK / rows));
    if (packs * rows < BUSY_THREADS / 16) /* narrower blocks, so that there are more of them */
        columns = smaller(columns, larger(4, BLOCK / rows));
    columns = length <= PG_SHORT_LINE ? BLOCK : columns;
    rows = BLOCK / columns;
    plan->block[0] = (uint32_t)columns;
    plan->block[1] = (uint32_t)rows;
    /* The last block goes through the splits' results, so it too should have few steps. */
    int64_t steps = length / rows;
    if (steps > 32 && columns <= WARP)
        plan->splits = (uint32_t)larger(
            1, smaller(smaller(BUSY_BLOCKS / pg_divide_up(packs, columns), steps / 8), 64 * rows));
}

void pg_plan_reduction(pg_reduction_plan *plan, const pg_view *input, uint32_t axes,
                       pg_dtype dtype) {
    *plan = (pg_reduction_plan){.axes = axes, .splits = 1};
    sort_axes(input, plan->order);
    plan->along_y = !(axes >> plan->order[input->rank - 1] & 1);
    plan->lanes = pg_dtypes[dtype].size > 8 ? 2 : 4;
    int64_t lines, length;
    count_lines(axes, input->shape, input->rank, &lines, &length);
    /* A small kernel lasts as long as one thread does, so a row gets a thread for each element. */
    if (!plan->along_y && length > PG_SHORT_LINE && length <= BLOCK &&
        lines * length <= MAX_SINGLE_LANE_ELEMENTS)
        plan->lanes = 1;
    if (plan->along_y)
        plan_columns(plan, lines, length, adjacent_lines(plan, input));
    else
        plan_rows(plan, lines, length);
}

size_t pg_partial_bytes(const pg_reduction_plan *plan, const int64_t *shape, int rank,
                        pg_dtype dtype) {
    if (plan->splits == 1)
        return 0;
    int64_t lines, length,
        per_block = plan->along_y ? plan->block[0] * plan->lanes : plan->block[1];
    count_lines(plan->axes, shape, rank, &lines, &length);
    int64_t state = pg_dtypes[dtype].size <= 4 ? 16 : 32; /* the largest of any reducer */
    return (size_t)(pg_divide_up(lines, per_block) * per_block * plan->splits * state);
}

/* The axes that remain after merging, as the tape's axis that gives each its strides. */
typedef struct {
    int count, axes[PG_MAX_RANK + 1]; /* -1 stands in for a group with no axis */
} merged_axes;

static int64_t stride_of(const pg_program *program, int operand, int axis) {
    bool strided = axis >= 0 && !pg_is_indirect(pg_key_operands(&program->key)[operand].role);
    return strided ? program->views[operand]->strides[axis] : 0;
}

static int64_t shift_of(const pg_program *program, int operand, int axis) {
    return axis >= 0 && program->shifts[operand] ? program->shifts[operand][axis] : 0;
}

static bool can_merge(const pg_program *program, int outer, int inner, int64_t inner_extent) {
    for (int i = 0; i < program->key.operand_count; i++)
        if (stride_of(program, i, outer) != stride_of(program, i, inner) * inner_extent ||
            shift_of(program, i, outer) || shift_of(program, i, inner))
            return false;
    return true;
}

/* Forms the groups from the tape's axes in `order`; those in `y_axes` make the second. */
static void merge_axes(pg_program *program, const pg_tape *tape, const uint8_t *order,
                       uint32_t y_axes, int groups, merged_axes *merged) {
    merged->count = 0;
    program->elements[1] = 1;
    program->key.rank[1] = 0;
    for (int group = 0; group < groups; group++) {
        int first = merged->count;
        for (int i = 0; i < tape->rank; i++) {
            int axis = order[i], last = merged->count - 1;
            if ((int)(y_axes >> axis & 1) != group)
                continue;
            if (last < first || !can_merge(program, merged->axes[last], axis, tape->shape[axis]))
                program->extents[last = merged->count++] = 1;
            program->extents[last] *= tape->shape[axis];
            merged->axes[last] = axis;
        }
        if (merged->count == first) {
            program->extents[first] = 1;
            merged->axes[merged->count++] = -1;
        }
        program->key.rank[group] = (uint8_t)(merged->count - first);
        program->elements[group] = pg_shape_size(program->extents + first, merged->count - first);
    }
}

static int innermost_lane_axis(const pg_key *key) {
    return key->rank[0] + (key->lanes_on_y ? key->rank[1] : 0) - 1;
}

/* Whether every thread's adjacent lanes are contiguous and aligned in this operand. */
static bool can_pack(const pg_program *program, const merged_axes *merged, int operand) {
    const pg_key *key = &program->key;
    const pg_view *view = program->views[operand];
    /* An index's offset is a value, which only draws gain enough from to let it shape the key. */
    if ((!view->storage && !program->draws) || key->lanes == 1)
        return false;
    int64_t unit = view->storage ? view->itemsize : 1;
    int first = key->lanes_on_y ? key->rank[0] : 0, inner = innermost_lane_axis(key);
    int dense_from = inner + 1;
    int64_t run = 1;
    while (dense_from > first && !shift_of(program, operand, merged->axes[dense_from - 1]) &&
           stride_of(program, operand, merged->axes[dense_from - 1]) == run * unit)
        run *= program->extents[--dense_from];
    if (dense_from > inner || (dense_from > first && run % key->lanes))
        return false;
    int64_t bits = view->storage ? (int64_t)pg_view_address(view) : view->offset;
    for (int i = 0; i < merged->count; i++)
        bits |= i < dense_from || i > inner ? stride_of(program, operand, merged->axes[i]) : 0;
    return (bits & (smaller(WORD_BYTES, key->lanes * unit) - 1)) == 0;
}

static void use_adjacent_lanes(pg_program *program) {
    pg_key *key = &program->key;
    int group = key->lanes_on_y;
    key->adjacent = true;
    key->affine =
        key->rank[group] == 1 || program->extents[innermost_lane_axis(key)] % key->lanes == 0;
    program->lane_step = 1;
    program->threads[group] = pg_divide_up(program->elements[group], key->lanes);
    program->threads[!group] = program->elements[!group];
}

/* Lanes a fraction of the outermost axis apart: neighbouring threads then touch neighbouring
 * elements, which is the next best thing when operands cannot be packed. */
static void use_distant_lanes(pg_program *program) {
    program->key.adjacent = false;
    program->key.affine = true;
    program->lane_step = pg_divide_up(program->extents[0], program->key.lanes);
    program->threads[0] = program->lane_step * (program->elements[0] / program->extents[0]);
}

static bool packing_pays(const pg_program *program, const merged_axes *merged) {
    const pg_key_operand *operands = pg_key_operands(&program->key);
    int scattered_loads = 0;
    for (int i = 0; i < program->key.operand_count; i++) {
        if (operands[i].role == PG_ROLE_INDEX || can_pack(program, merged, i))
            continue;
        if (operands[i].role >= PG_ROLE_STORE)
            return false;
        scattered_loads += operands[i].role == PG_ROLE_GATHER ||
                           stride_of(program, i, merged->axes[merged->count - 1]) != 0;
    }
    return scattered_loads <= 2;
}

static uint8_t affordable_lanes(const pg_program *program, int64_t wanted) {
    int bytes = 0;
    for (int i = 0; i < program->key.operand_count; i++)
        bytes += program->views[i]->itemsize;
    while (wanted > 1 &&
           (wanted * program->cost > MAX_LANE_COST || wanted * bytes > MAX_LANE_BYTES))
        wanted /= 2;
    return (uint8_t)wanted;
}

/* The axis along which some load is contiguous while the stores are not, or -1. */
static int transposed_axis(const pg_program *program, const pg_tape *tape, int inner) {
    const pg_key_operand *operands = pg_key_operands(&program->key);
    for (int i = 0; i < program->key.operand_count && tape->shape[inner] >= 8; i++) {
        const pg_view *view = program->views[i];
        if (operands[i].role == PG_ROLE_LOAD && llabs(view->strides[inner]) > view->itemsize)
            for (int axis = 0; axis < tape->rank; axis++)
                if (llabs(view->strides[axis]) == view->itemsize)
                    return axis;
    }
    return -1;
}

static void choose_for_map(pg_program *program, const pg_tape *tape, merged_axes *merged) {
    pg_key *key = &program->key;
    const pg_key_operand *operands = pg_key_operands(key);
    uint8_t order[PG_MAX_RANK];
    for (int axis = 0; axis < tape->rank; axis++)
        order[axis] = (uint8_t)axis;
    int widest = 1;
    for (int i = key->operand_count - 1; i >= 0; i--) {
        if (operands[i].role == PG_ROLE_STORE)
            sort_axes(program->views[i], order);
        if (operands[i].role != PG_ROLE_INDEX)
            widest = (int)larger(widest, program->views[i]->itemsize);
    }
    bool large = pg_shape_size(tape->shape, tape->rank) > MAX_SINGLE_LANE_ELEMENTS;
    int across = large ? transposed_axis(program, tape, order[tape->rank - 1]) : -1;
    merge_axes(program, tape, order, across < 0 ? 0 : 1u << across, across < 0 ? 1 : 2, merged);

    int64_t rows = 1;
    if (across >= 0) {
        /* Each thread reads whole sectors down the columns while its warp writes along a row. */
        key->lanes_on_y = true;
        key->lanes = affordable_lanes(
            program, power_of_two_from(tape->shape[across], smaller(8, SECTOR_BYTES / widest)));
        use_adjacent_lanes(program);
        rows = power_of_two_from(program->threads[1], BLOCK / WARP);
    } else {
        key->lanes =
            large ? affordable_lanes(program, larger(WORD_BYTES / widest, program->draws ? 4 : 1))
                  : 1;
        use_adjacent_lanes(program);
        if (key->lanes > 1 && !packing_pays(program, merged)) {
            key->lanes = affordable_lanes(program, widest > 4 ? 4 : 8);
            use_distant_lanes(program);
        }
    }
    program->blocks_x = pg_divide_up(program->threads[0], BLOCK / rows);
    program->grid =
        (pg_grid){{(unsigned)(program->blocks_x * pg_divide_up(program->threads[1], rows)), 1, 1},
                  {(unsigned)(BLOCK / rows), (unsigned)rows, 1},
                  0};
}

static void choose_for_reduction(pg_program *program, const pg_tape *tape, merged_axes *merged) {
    const pg_reduction_plan *plan = &tape->plan;
    pg_key *key = &program->key;
    merge_axes(program, tape, plan->order, plan->along_y ? plan->axes : ~plan->axes, 2, merged);
    key->lanes = (uint8_t)plan->lanes;
    key->reduces_y = (uint8_t)plan->along_y;
    key->split = plan->splits > 1;
    key->large_block = plan->block[0] * plan->block[1] > LARGE_BLOCK / 2;
    use_adjacent_lanes(program);
    int kept = !plan->along_y;
    program->blocks_x = pg_divide_up(program->threads[kept], plan->block[kept]);
    program->grid = (pg_grid){
        {(unsigned)program->blocks_x, plan->splits, 1}, {plan->block[0], plan->block[1], 1}, 0};
}

/* Decides how an operand is accessed, and finds or makes the class of its strides. */
static void classify(pg_program *program, const merged_axes *merged, int operand) {
    pg_key *key = &program->key;
    pg_key_operand *entry = &pg_key_operands(key)[operand];
    const pg_view *view = program->views[operand];
    bool aligned = !view->storage || pg_view_is_aligned(view, view->itemsize);
    int unit_shift = view->storage && aligned ? __builtin_ctz((unsigned)view->itemsize) : 0;
    entry->access = aligned ? PG_ACCESS_EACH : PG_ACCESS_UNALIGNED;
    if (pg_is_indirect(entry->role))
        return;

    int64_t *strides = program->strides[key->class_count], reach = 0;
    for (int i = 0; i < merged->count; i++) {
        strides[i] = stride_of(program, operand, merged->axes[i]) >> unit_shift;
        reach += llabs(strides[i]) * (program->extents[i] - 1);
    }
    key->wide |= reach > NARROW_LIMIT;
    if (aligned && key->adjacent && can_pack(program, merged, operand))
        entry->access = PG_ACCESS_PACKED;
    else if (aligned && key->lanes > 1 && key->affine &&
             !strides[key->adjacent ? innermost_lane_axis(key) : 0])
        entry->access = PG_ACCESS_SAME;

    for (int i = 0; program->shifts[operand] && i < merged->count; i++) {
        program->strides[key->class_count + 1][i] = shift_of(program, operand, merged->axes[i]);
        entry->rolled_axes |= (uint32_t)(program->strides[key->class_count + 1][i] != 0) << i;
    }
    const pg_key_operand *operands = pg_key_operands(key);
    for (int i = 0; i < operand && !entry->rolled_axes; i++)
        if (!pg_is_indirect(operands[i].role) && !operands[i].rolled_axes &&
            pg_same_extents(program->strides[operands[i].stride_class], strides, merged->count)) {
            entry->stride_class = operands[i].stride_class;
            return;
        }
    entry->stride_class = key->class_count;
    key->class_count += entry->rolled_axes ? 2 : 1;
}

void pg_choose_geometry(pg_program *program, const pg_tape *tape) {
    pg_key *key = &program->key;
    merged_axes merged;
    (key->stages ? choose_for_reduction : choose_for_map)(program, tape, &merged);
    key->wide = larger(program->elements[0], program->elements[1]) > NARROW_LIMIT;
    for (int i = 0; i < key->operand_count; i++)
        classify(program, &merged, i);
    if (!key->class_count)
        memset(program->strides[key->class_count++], 0, sizeof program->strides[0]);
}
