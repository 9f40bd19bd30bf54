/* Connected components: kernels/pg/regions/forest.cuh describes the method. */
#include "engine/regions/regions.h"
#include "pg/abi/labels.h"
#include "pg/abi/scan.h"

enum { USUAL_TILE_BITS = 3 }; /* 256 columns by 32 rows */

typedef enum { TILES, SEAMS, ROOTS, IMAGE } label_step;

typedef struct {
    uint8_t step, dtype;
} label_key;

static void write_label(FILE *out, const void *key_bytes) {
    const label_key *key = key_bytes;
    fprintf(out,
            "#include \"pg/types.cuh\"\ntypedef pg::%s Label;\n"
            "#include \"pg/regions/label_%s.cuh\"\n",
            pg_memory_type(key->dtype),
            (const char *[]){"tiles", "seams", "roots", "image"}[key->step]);
}

static void launch(pg_scratch *scratch, label_key key, int64_t blocks, const pg_value *values) {
    static const pg_kernel_family families[] = {{"pygpu_label_tiles", write_label},
                                                {"pygpu_label_seams", write_label},
                                                {"pygpu_label_roots", write_label},
                                                {"pygpu_label_image", write_label}};
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &families[key.step], &key, sizeof key),
                      blocks, PG_BLOCK_THREADS, values);
}

/* Goes through the steps that a structure takes to earlier elements, nearest first. Axes of length
 * one do not count, so rows run along the last of the others. */
typedef struct {
    const pg_view *mask;
    const char *structure;
    int64_t next, end; /* an axis from the last, or else a distance from the structure's centre */
} structure_walk;

static structure_walk walk_of(const pg_view *mask, const char *structure) {
    int64_t size = 1;
    for (int axis = 0; structure && axis < mask->rank; axis++)
        size *= 3;
    return (structure_walk){mask, structure, 0, structure ? size / 2 : mask->rank};
}

/* Sets the link of the walk's next element, and returns whether that joins anything. */
static bool take_link(structure_walk *walk, pg_row_link *link) {
    int64_t number = walk->next++, place = walk->end - 1 - number, rows = 1;
    if (walk->structure && !walk->structure[place])
        return false;
    *link = (pg_row_link){0};
    for (int axis = walk->mask->rank - 1, bit = 0; axis >= 0; axis--, place /= 3) {
        int step = walk->structure ? (int)(place % 3) - 1 : -(axis == walk->end - 1 - number);
        if (walk->mask->shape[axis] == 1) {
            if (step)
                return false;
        } else if (!link->steps) {
            link->steps = 1U << (1 + step);
        } else {
            link->rows_back -= (unsigned)(step * rows);
            link->backward |= (unsigned)(step < 0) << bit;
            link->forward |= (unsigned)(step > 0) << bit++;
            rows *= walk->mask->shape[axis];
        }
    }
    return true;
}

static void take_links(structure_walk *walk, pg_row_links *links) {
    links->count = 0;
    for (pg_row_link link; walk->next < walk->end && links->count < PG_LINKS_AT_ONCE;) {
        if (!take_link(walk, &link))
            continue;
        pg_row_link *last = &links->links[links->count ? links->count - 1 : 0];
        if (links->count && last->backward == link.backward && last->forward == link.forward)
            last->steps |= link.steps;
        else
            links->links[links->count++] = link;
    }
}

static int plan_runs(const pg_view *mask, pg_runs *runs, pg_row_links *links) {
    *runs = (pg_runs){.width = 1};
    for (int axis = mask->rank - 1; axis >= 0; axis--)
        if (runs->width == 1)
            runs->width = mask->shape[axis];
        else if (mask->shape[axis] > 1)
            links->extents[links->axis_count++] = (unsigned)mask->shape[axis];
    for (const pg_row_link *link = links->links; link < links->links + links->count; link++) {
        runs->joins_columns |= !link->backward;
        runs->joins_rows |= link->backward == 1 && !link->forward && link->steps & 2;
    }
    while (runs->run_bits < 5 - runs->joins_columns &&
           1 << (runs->run_bits + runs->joins_columns) < runs->width)
        runs->run_bits++;
    int64_t rows = pg_view_size(mask) / runs->width, row_words = pg_divide_up(runs->width, 32);
    if (rows * row_words << runs->run_bits > INT32_MAX)
        return pg_fail(PG_VALUE_ERROR,
                       "an array of shape %s is too large to label; label it in parts",
                       pg_format_shape(mask->rank, mask->shape).text);
    runs->rows = (unsigned)rows;
    runs->row_words = (unsigned)row_words;
    while (1 << runs->tile_bits < row_words &&
           (runs->tile_bits < USUAL_TILE_BITS || PG_BLOCK_THREADS >> runs->tile_bits >= 2 * rows))
        runs->tile_bits++;
    return 0;
}

int pg_label(const pg_view *mask, const char *structure, const pg_view *out, const pg_view *count) {
    structure_walk walk = walk_of(mask, structure);
    pg_row_links links = {.are_done_in_tiles = true};
    pg_runs runs;
    take_links(&walk, &links);
    if (plan_runs(mask, &runs, &links) < 0)
        return -1;
    int64_t words = (int64_t)runs.rows * runs.row_words;
    int64_t blocks = pg_divide_up(words, PG_BLOCK_THREADS);
    int64_t scan_tiles = pg_divide_up(blocks, PG_NUMBERED_WORDS);
    int64_t tiles = pg_divide_up(runs.row_words, 1 << runs.tile_bits) *
                    pg_divide_up(runs.rows, PG_BLOCK_THREADS >> runs.tile_bits);
    uint32_t progress_words = (uint32_t)PG_PROGRESS_WORDS(scan_tiles, 4);

    pg_scratch scratch = pg_scratch_for(out);
    pg_address from = pg_scratch_input(&scratch, mask), to = pg_scratch_output(&scratch, out);
    pg_address total = pg_scratch_output(&scratch, count);
    pg_address total_for_host = (pg_address)scratch.context->mapped->result_copy;
    pg_address progress = pg_scratch_bytes(
        &scratch, 8 * (int64_t)progress_words + 4 * (words + (words << runs.run_bits)), false);
    runs.bits = progress + 8 * (pg_address)progress_words;
    runs.parents = runs.bits + 4 * (pg_address)words;

    launch(&scratch, (label_key){.step = TILES}, tiles,
           PG_VALUES(from, runs, links, progress, progress_words));
    for (; links.count; links.are_done_in_tiles = false, take_links(&walk, &links))
        launch(&scratch, (label_key){.step = SEAMS}, blocks, PG_VALUES(runs, links));
    launch(&scratch, (label_key){.step = ROOTS}, scan_tiles,
           PG_VALUES(runs, progress, total, total_for_host));
    if (!scratch.failed)
        pg_note_result_copied(count->storage);
    launch(&scratch, (label_key){IMAGE, (uint8_t)out->dtype}, blocks, PG_VALUES(runs, to));
    return pg_scratch_release(&scratch);
}
