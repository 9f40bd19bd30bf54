/* The text of a butterfly: the forward Fourier transform of a few numbers in a thread's registers.
 * For a radix of two it is
 *
 *     PG_DEVICE void butterfly(Complex (&x)[2]) {
 *         const Real t0 = x[0].real();    ... t3 = x[1].imag();
 *         const Real t4 = t0 + t2;        ... t7 = t1 - t3;
 *         x[0] = {t4, t5};
 *         x[1] = {t6, t7};
 *     }
 *
 * Loops over arrays of complex numbers would give the same instructions, but NVRTC takes twice as
 * long over a kernel with them. Contraction is off, so the products that may be fused say so. */
#include <stdarg.h>

#include "engine/tape/program.h"

typedef struct {
    FILE *out;
    pg_dtype dtype;
    int variables;
} writer;

/* The numbers of the two variables that hold a complex value. */
typedef struct {
    int re, im;
} value;

__attribute__((format(printf, 2, 3))) static int define(writer *w, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(w->out, "    const Real t%d = ", w->variables);
    vfprintf(w->out, format, arguments);
    fputs(";\n", w->out);
    va_end(arguments);
    return w->variables++;
}

static value combine(writer *w, value a, char sign, value b) {
    int re = define(w, "t%d %c t%d", a.re, sign, b.re);
    return (value){re, define(w, "t%d %c t%d", a.im, sign, b.im)};
}

static value over_i(writer *w, value z) { return (value){z.im, define(w, "-t%d", z.re)}; }

static value times(writer *w, value z, double factor) {
    int re = define(w, "t%d * Real(%a)", z.re, factor);
    return (value){re, define(w, "t%d * Real(%a)", z.im, factor)};
}

/* sum + z * factor */
static value plus_times(writer *w, value sum, value z, double factor) {
    int re = define(w, "::fma(t%d, Real(%a), t%d)", z.re, factor, sum.re);
    return (value){re, define(w, "::fma(t%d, Real(%a), t%d)", z.im, factor, sum.im)};
}

/* z * exp(-2 pi i k / n) */
static value turned(writer *w, value z, int k, int n) {
    if (4 * k % n == 0) {
        for (int quarter = 0; quarter < 4 * k / n; quarter++)
            z = over_i(w, z);
        return z;
    }
    pg_root root = pg_unit_root(w->dtype, k, n);
    int re = define(w, "::fma(t%d, Real(%a), -(t%d * Real(%a)))", z.re, root.re, z.im, root.im);
    return (value){re,
                   define(w, "::fma(t%d, Real(%a), t%d * Real(%a))", z.re, root.im, z.im, root.re)};
}

/* Frequencies k and n - k share their sums of cosines and of sines. */
static void transform_odd_prime(writer *w, value *x, int n) {
    value first = x[0], sums[PG_MAX_RADIX], differences[PG_MAX_RADIX];
    for (int j = 1; 2 * j < n; j++) {
        sums[j] = combine(w, x[j], '+', x[n - j]);
        differences[j] = combine(w, x[j], '-', x[n - j]);
        x[0] = combine(w, x[0], '+', sums[j]);
    }
    for (int k = 1; 2 * k < n; k++) {
        value cosines = first, sines = {0};
        for (int j = 1; 2 * j < n; j++) {
            pg_root root = pg_unit_root(w->dtype, j * k % n, n);
            cosines = plus_times(w, cosines, sums[j], root.re);
            sines = j > 1 ? plus_times(w, sines, differences[j], root.im)
                          : times(w, differences[j], root.im);
        }
        sines = over_i(w, sines);
        x[k] = combine(w, cosines, '-', sines);
        x[n - k] = combine(w, cosines, '+', sines);
    }
}

static bool are_coprime(int a, int b) { return pg_greatest_common_divisor(a, b) == 1; }

/* The factor to split off. One that shares nothing with the rest needs no roots between the two. */
static int first_factor(int n) {
    for (int factor = 2; factor < n; factor++)
        if (n % factor == 0 && are_coprime(factor, n / factor))
            return factor;
    return n > 4 && n % 4 == 0 ? 4 : n % 2 == 0 ? 2 : n % 3 == 0 ? 3 : n % 5 == 0 ? 5 : n;
}

static void transform(writer *, value *x, int n);

/* The values make a table, which is transformed along each side: as by Good and Thomas if those
 * share no factor, and otherwise as by Cooley and Tukey. */
static void transform_as_table(writer *w, value *x, int rows, int columns) {
    int n = rows * columns;
    bool coprime = are_coprime(rows, columns);
    value table[PG_MAX_RADIX / 2][PG_MAX_RADIX / 2] = {0}, column[PG_MAX_RADIX / 2] = {0};
    for (int b = 0; b < columns; b++) {
        for (int a = 0; a < rows; a++)
            column[a] = x[coprime ? (a * columns + b * rows) % n : a * columns + b];
        transform(w, column, rows);
        for (int a = 0; a < rows; a++)
            table[a][b] = coprime ? column[a] : turned(w, column[a], a * b, n);
    }
    for (int a = 0; a < rows; a++)
        transform(w, table[a], columns);
    for (int k = 0; k < n; k++)
        x[k] = table[k % rows][coprime ? k % columns : k / rows];
}

/* In place and in order. */
static void transform(writer *w, value *x, int n) {
    int factor = first_factor(n);
    if (n == 2) {
        value difference = combine(w, x[0], '-', x[1]);
        x[0] = combine(w, x[0], '+', x[1]);
        x[1] = difference;
    } else if (factor == n) {
        transform_odd_prime(w, x, n);
    } else {
        transform_as_table(w, x, factor, n / factor);
    }
}

void pg_write_butterfly(FILE *out, pg_dtype dtype, int radix) {
    writer w = {out, dtype, 0};
    value x[PG_MAX_RADIX] = {0};
    fprintf(out, "PG_DEVICE void butterfly(Complex (&x)[%d]) {\n", radix);
    for (int i = 0; i < radix; i++) {
        x[i].re = define(&w, "x[%d].real()", i);
        x[i].im = define(&w, "x[%d].imag()", i);
    }
    transform(&w, x, radix);
    for (int i = 0; i < radix; i++)
        fprintf(out, "    x[%d] = {t%d, t%d};\n", i, x[i].re, x[i].im);
    fputs("}\n", out);
}
