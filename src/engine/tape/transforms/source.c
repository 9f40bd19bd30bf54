/* The text that follows `Program` in a transforming kernel. For ifft(fft(a) * b) it is, in outline:
 *
 *     butterfly(Complex (&x)[16]) { ... }    for each radix
 *     table[] = { ... };                     the twiddles
 *     struct Plan { ... };                   the rounds
 *     struct Tiling { ... };
 *     #include "pg/fused/transform_kernel.cuh"
 *     void Lines::run() { sweep<0>(); transform<FORWARD>(); sweep<2>(); transform<INVERSE>(); ... }
 *
 * The roots are in the text, rounded from long doubles, so they need no memory of their own. */
#include <math.h>

#include "engine/tape/program.h"

/* The angle is taken from the nearest quarter turn, which makes those exact. */
pg_root pg_unit_root(pg_dtype dtype, int k, int n) {
    int quarters = (8 * k + n) / (2 * n);
    long double angle = M_PI_2l * (4 * k - quarters * n) / n, re = cosl(angle), im = -sinl(angle);
    for (; quarters; quarters--) {
        long double turned = im;
        im = -re;
        re = turned;
    }
    return dtype == PG_COMPLEX64 ? (pg_root){(float)re, (float)im}
                                 : (pg_root){(double)re, (double)im};
}

static void write_root(FILE *out, const pg_rounds *r, int k, int n) {
    pg_root root = pg_unit_root(r->dtype, k, n);
    fprintf(out, "%a,%a,", root.re, root.im);
}

static void write_butterflies(FILE *out, const pg_rounds *r) {
    uint32_t radices = 0;
    for (int i = 0; i < pg_round_count(r); i++)
        radices |= 1u << r->radices[i];
    for (; radices; radices &= radices - 1)
        pg_write_butterfly(out, r->dtype, __builtin_ctz(radices));
}

/* For paired points, the half twiddle of each step of the first thread. */
static void write_step_roots(FILE *out, const pg_rounds *r) {
    fputs("static __device__ const Real step_roots[] = {", out);
    for (int step = 0; r->is_paired && step < r->steps; step++)
        write_root(out, r, step, 2 * r->steps);
    fputs("0};\n", out);
}

/* For each round after the first, a row of `span` for each tabulated power. Then, for paired
 * points, one for each thread; returns where those begin. */
static int write_twiddles(FILE *out, const pg_rounds *r) {
    int count = 0;
    fputs("alignas(PG_WORD_BYTES) static __device__ const Real table[] = {", out);
    for (int i = 1, span = r->radices[0]; i < pg_round_count(r); span *= r->radices[i++])
        for (int power = 1; power < r->radices[i]; power++)
            for (int k = 0; k < span && (power < PG_LOW_POWERS || power % PG_LOW_POWERS == 0);
                 k++, count++)
                write_root(out, r, k * power, span * r->radices[i]);
    for (int k = 0; r->is_paired && k < pg_line_threads(r); k++)
        write_root(out, r, k, 2 * r->points);
    fputs("0};\n", out);
    return count;
}

/* For a cosine transform: exp(-pi i k / 4 points) for each thread's first k, and then for each step
 * of the first thread. */
static void write_phases(FILE *out, const pg_rounds *r, bool are_needed) {
    fputs("alignas(PG_WORD_BYTES) static __device__ const Real phases[] = {", out);
    for (int k = 0; are_needed && k < pg_line_threads(r); k++)
        write_root(out, r, k, 8 * r->points);
    for (int step = 0; are_needed && step < r->steps; step++)
        write_root(out, r, step, 8 * r->steps);
    fputs("0};\n", out);
}

static void write_plan(FILE *out, const pg_key_lines *lines, int half_twiddles) {
    const pg_rounds *r = &lines->rounds;
    fprintf(out,
            "struct Plan {\n"
            "    static constexpr int POINTS = %d, STEPS = %d, ROUNDS = %d, IS_PAIRED = %d,\n"
            "        HALF_TWIDDLES = %d, CELL_STRIDE = %d, IS_WITHIN_WARP = %d, RADICES[] = {",
            r->points, r->steps, pg_round_count(r), r->is_paired, half_twiddles, lines->abreast,
            PG_WARP_THREADS % (pg_line_threads(r) * lines->abreast) == 0);
    for (int i = 0; i < pg_round_count(r); i++)
        fprintf(out, i ? ", %d" : "%d", r->radices[i]);
    fputs("}, GAPS[] = {", out);
    for (int i = 0; i < pg_round_count(r); i++)
        fprintf(out, i ? ", %d" : "%d", pg_gap_after_round(lines, i));
    fputs("};\n};\n", out);
}

void pg_write_line(FILE *out, const pg_key_lines *lines, bool has_phases) {
    fprintf(out,
            "#include \"pycuda-complex.hpp\"\n#include \"pg/abi/common.h\"\n"
            "namespace pg {\nnamespace fourier {\n"
            "typedef %s Real;\ntypedef complex<Real> Complex;\n",
            pg_dtypes[pg_real_dtype(lines->rounds.dtype)].kernel_type);
    write_butterflies(out, &lines->rounds);
    write_step_roots(out, &lines->rounds);
    write_phases(out, &lines->rounds, has_phases);
    int half_twiddles = write_twiddles(out, &lines->rounds);
    fputs("}\n", out);
    write_plan(out, lines, half_twiddles);
    fputs("}\n", out);
}

static void write_sweeps(FILE *out, const pg_key *key, const pg_schedule *schedule, int number) {
    for (int stage = 2 * number; stage < 2 * number + 2; stage++)
        if (pg_stage_has_work(schedule, key, stage))
            fprintf(out, "    sweep<%d, %s, %d>();\n", stage, stage % 2 ? "true" : "false",
                    pg_batches_of_stage(schedule, key, stage));
}

void pg_write_transforms(FILE *out, const pg_key *key, const pg_schedule *schedule) {
    static const char *const kinds[] = {[PG_TRANSFORM_FORWARD] = "FORWARD",
                                        [PG_TRANSFORM_INVERSE] = "INVERSE",
                                        [PG_TRANSFORM_FROM_REAL] = "FROM_REAL",
                                        [PG_TRANSFORM_TO_REAL] = "TO_REAL",
                                        [PG_TRANSFORM_FORWARD_ACROSS] = "FORWARD_ACROSS",
                                        [PG_TRANSFORM_INVERSE_ACROSS] = "INVERSE_ACROSS",
                                        [PG_TRANSFORM_SWAP_HALVES] = "SWAP_HALVES"};
    const pg_key_lines *lines = &key->lines;
    const pg_node *nodes = pg_key_nodes(key);
    bool has_phases = false;
    for (int i = 0; i < key->node_count; i++)
        has_phases |= nodes[i].kind == PG_NODE_TRANSFORM && pg_is_trigonometric(nodes[i].code);
    pg_write_line(out, lines, has_phases);
    fprintf(out,
            "namespace pg {\nstruct Tiling {\n"
            "    static constexpr int ABREAST = %d, GROUPS = %d, PITCH = %d, MIN_BLOCKS = %d,\n"
            "        TRANSPOSING_PITCH = %d;\n};\n}\n"
            "#include \"pg/fused/transform_kernel.cuh\"\nPG_DEVICE void pg::Lines::run() {\n",
            lines->abreast, lines->groups, pg_line_pitch(lines),
            pg_blocks_to_make_room_for(schedule, key), pg_transposing_pitch(lines));
    int number = 0;
    for (int i = 0; i < key->node_count; i++)
        if (nodes[i].kind == PG_NODE_TRANSFORM) {
            write_sweeps(out, key, schedule, number++);
            if (pg_is_trigonometric(nodes[i].code))
                fprintf(out, "    transform<PG_TRANSFORM_COSINE + %d, ",
                        nodes[i].code - PG_TRANSFORM_COSINE);
            else
                fprintf(out, "    transform<PG_TRANSFORM_%s, ", kinds[nodes[i].code]);
            fprintf(out, "&Program::Values::x%d, &Program::Values::v%d, %d>();\n", i, i,
                    nodes[i].arity > 1 ? nodes[nodes[i].arguments[1]].slot : -1);
        }
    write_sweeps(out, key, schedule, number);
    fputs("}\n", out);
}
