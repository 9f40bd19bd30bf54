/* Launching kernels/pg/peaks/walks.cuh. All jobs share a kernel, so they take one compile. */
#include "engine/peaks/peaks.h"

typedef struct {
    uint8_t dtype, is_wide;
} walks_key;

static void write_walks(FILE *out, const void *bytes) {
    const walks_key *key = bytes;
    fprintf(
        out,
        "#include \"pg/types.cuh\"\nusing namespace pg;\ntypedef %s Sample;\ntypedef %s Index;\n"
        "#include \"pg/peaks/walks.cuh\"\n",
        pg_dtypes[key->dtype].kernel_type, key->is_wide ? "i64" : "i32");
}

/* Walks are mostly arithmetic on positions, so those have 32 bits if they can. Tests reach the
 * other kernel by lowering large_bytes. */
static bool is_wide(int64_t length) {
    return length >= 1 << 28 || (size_t)length / 256 >= pg_settings.large_bytes;
}

/* The kernel's parameters. */
typedef struct {
    pg_peaks_job job;
    pg_address samples, nodes, starts, limits, heights, out;
} arguments;

static void launch(pg_scratch *scratch, const pg_view *signal, const arguments *a,
                   int64_t threads) {
    static const pg_kernel_family family = {"pygpu_peaks", write_walks};
    int64_t job = a->job, length = pg_view_size(signal);
    walks_key key = {(uint8_t)signal->dtype, is_wide(length)};
    pg_scratch_launch(scratch, pg_scratch_kernel(scratch, &family, &key, sizeof key),
                      pg_divide_up(threads, PG_BLOCK_THREADS), PG_BLOCK_THREADS,
                      PG_VALUES(job, a->samples, length, a->nodes, a->starts, a->limits, a->heights,
                                a->out, threads));
}

int64_t pg_pyramid_nodes(int64_t length) {
    int64_t nodes = 0;
    while (length >>= PG_PYRAMID_BITS)
        nodes += length;
    return nodes;
}

int pg_build_pyramid(const pg_view *signal, const pg_view *pyramid) {
    pg_scratch scratch = pg_scratch_for(pyramid);
    arguments a = {.job = PG_PEAKS_BUILD, .samples = pg_scratch_input(&scratch, signal)};
    a.out = pg_scratch_output(&scratch, pyramid);
    for (int64_t nodes = pg_view_size(signal); nodes >>= PG_PYRAMID_BITS;) {
        launch(&scratch, signal, &a, nodes);
        a.nodes = a.out;
        a.out += (pg_address)(2 * nodes * signal->itemsize);
    }
    return pg_scratch_release(&scratch);
}

int pg_mark_peaks(const pg_view *signal, const pg_view *pyramid, const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    arguments a = {.job = PG_PEAKS_MARK, .samples = pg_scratch_input(&scratch, signal)};
    a.nodes = pg_scratch_input(&scratch, pyramid);
    a.out = pg_scratch_output(&scratch, out);
    pg_scratch_clear(&scratch, a.out, pg_view_size(out));
    launch(&scratch, signal, &a, pg_view_size(out));
    return pg_scratch_release(&scratch);
}

int pg_walk(pg_peaks_job job, const pg_view *signal, const pg_view *pyramid, const pg_view *starts,
            const pg_view *limits, const pg_view *heights, const pg_view *out) {
    pg_scratch scratch = pg_scratch_for(out);
    PG_SCRATCH_EXPECT(&scratch, starts, limits, heights);
    arguments a = {.job = job, .samples = pg_scratch_input(&scratch, signal)};
    a.nodes = pg_scratch_input(&scratch, pyramid);
    a.starts = pg_scratch_input(&scratch, starts);
    a.limits = limits ? pg_scratch_input(&scratch, limits) : 0;
    a.heights = heights ? pg_scratch_input(&scratch, heights) : 0;
    a.out = pg_scratch_output(&scratch, out);
    launch(&scratch, signal, &a, pg_view_size(out));
    return pg_scratch_release(&scratch);
}
