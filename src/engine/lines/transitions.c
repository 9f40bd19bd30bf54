/* The table of a recursive filter: the powers of its transition matrix, which takes the state
 * across one sample of zero input.
 *
 * The states of a narrow filter are nearly equal numbers, whose tiny differences decide the output.
 * So the powers have huge entries that cancel, and rounding their products would lose twice the
 * digits that the serial loop does. The table is therefore in another *basis*, in which the
 * components of a section's state have orthogonal responses, and nothing cancels. The change is
 * triangular with ones on its diagonal, so a section of first order keeps its own state. All is
 * computed in twice the precision of a double, and rounded once. */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/lines/lines.h"

typedef struct {
    double high, low; /* their sum is the value */
} wide;

typedef struct {
    wide real, imag;
} number;

typedef struct {
    int size;
    number at[PG_MAX_STATES][PG_MAX_STATES];
} matrix;

typedef struct {
    matrix transition, basis, inverse, power, change, product;
} workspace;

static void add_real_product(wide *sum, double sign, wide a, wide b) {
    if (a.high == 0 || b.high == 0)
        return;
    double product = a.high * b.high, error = fma(a.high, b.high, -product);
    error = sign * (error + a.high * b.low + a.low * b.high);
    product *= sign;
    double high = sum->high + product, taken = high - sum->high;
    double low = (sum->high - (high - taken)) + (product - taken) + sum->low + error;
    *sum = isfinite(high) ? (wide){high + low, low - ((high + low) - high)} : (wide){high, 0};
}

static void add_product(number *sum, double sign, const number *a, const number *b) {
    add_real_product(&sum->real, sign, a->real, b->real);
    add_real_product(&sum->real, -sign, a->imag, b->imag);
    add_real_product(&sum->imag, sign, a->real, b->imag);
    add_real_product(&sum->imag, sign, a->imag, b->real);
}

static number number_of(double complex z) { return (number){{creal(z), 0}, {cimag(z), 0}}; }
static double complex rounded(const number *z) { return z->real.high + z->imag.high * I; }

static void add_row(number *sum, double sign, const number *factor, const number *row, int size) {
    if (factor->real.high != 0 || factor->imag.high != 0)
        for (int j = 0; j < size; j++)
            add_product(&sum[j], sign, factor, &row[j]);
}

static void set_diagonal(matrix *m, int size, double value) {
    m->size = size;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            m->at[i][j] = number_of(i == j ? value : 0);
}

static void copy(matrix *to, const matrix *from) {
    to->size = from->size;
    for (int i = 0; i < from->size; i++)
        memcpy(to->at[i], from->at[i], (size_t)from->size * sizeof(number));
}

/* `out` may be either factor. */
static void multiply(workspace *w, matrix *out, const matrix *a, const matrix *b) {
    set_diagonal(&w->product, a->size, 0);
    for (int i = 0; i < a->size; i++)
        for (int k = 0; k < a->size; k++)
            add_row(w->product.at[i], 1, &a->at[i][k], b->at[k], a->size);
    copy(out, &w->product);
}

/* Rewrites a transition for the states `change` * s, and leaves the inverse change in `w`. */
static void change_basis(workspace *w, matrix *transition, const matrix *change) {
    set_diagonal(&w->inverse, change->size, 1);
    for (int i = 0; i < change->size; i++)
        for (int k = 0; k < i; k++)
            add_row(w->inverse.at[i], -1, &change->at[i][k], w->inverse.at[k], k + 1);
    multiply(w, transition, change, transition);
    multiply(w, transition, transition, &w->inverse);
}

/* Infinite if any entry is NaN. */
static double largest_entry(const matrix *m) {
    double largest = 0;
    for (int i = 0; i < m->size; i++)
        for (int j = 0; j < m->size; j++) {
            double size = fabs(m->at[i][j].real.high) + fabs(m->at[i][j].imag.high);
            largest = isnan(size) ? INFINITY : fmax(size, largest);
        }
    return largest;
}

static number coefficient(const pg_cascade *cascade, int index) {
    int count = pg_is_complex(cascade->dtype) ? 2 : 1;
    double parts[2] = {0, 0};
    for (int i = 0; i < count; i++)
        parts[i] = pg_real_dtype(cascade->dtype) == PG_FLOAT32
                       ? ((const float *)cascade->coefficients)[index * count + i]
                       : ((const double *)cascade->coefficients)[index * count + i];
    return (number){{parts[0], 0}, {parts[1], 0}};
}

/* One step of the filter, on rows that say how much of each old state a value holds. */
static void find_transition(matrix *transition, const pg_cascade *cascade) {
    int order = cascade->order, size = cascade->sections * order;
    number x[PG_MAX_STATES] = {0};
    set_diagonal(transition, size, 0);
    for (int section = 0; section < cascade->sections; section++) {
        int first = section * order, b = 2 * section * (order + 1), a = b + order + 1;
        number y[PG_MAX_STATES] = {0}, gain = coefficient(cascade, b);
        y[first] = number_of(1);
        add_row(y, 1, &gain, x, size);
        for (int i = 1; i <= order; i++) {
            number *row = transition->at[first + i - 1];
            number forward = coefficient(cascade, b + i), back = coefficient(cascade, a + i);
            if (i < order)
                row[first + i] = number_of(1);
            add_row(row, 1, &forward, x, size);
            add_row(row, -1, &back, y, size);
        }
        memcpy(x, y, sizeof x);
    }
}

/* With an energy that is the sum of weights[i] * |(change * s)[i]|**2, adds weight * |row * s|**2.
 * These are Givens rotations, in the form that needs no roots. */
static void add_energy(matrix *change, double *weights, const number *row, double weight) {
    double complex x[PG_MAX_STATES];
    for (int j = 0; j < change->size; j++)
        x[j] = rounded(&row[j]);
    for (int i = change->size - 1; i >= 0; i--) {
        if (x[i] == 0)
            continue;
        double total = weights[i] + weight * creal(x[i] * conj(x[i])), kept = weights[i] / total;
        double complex taken = weight / total * conj(x[i]);
        for (int j = 0; j < i; j++) {
            double complex entry = rounded(&change->at[i][j]);
            change->at[i][j] = number_of(kept * entry + taken * x[j]);
            x[j] -= x[i] * entry;
        }
        weights[i] = total;
        weight *= kept;
    }
}

/* Starts with the energy of a section's state over one sample, and doubles that time until the
 * response has died out or blown up. The basis follows at each step, so no step has much to cancel.
 */
static void find_basis(workspace *w, int order) {
    enum { MOST_DOUBLINGS = 26 };
    int size = w->transition.size;
    double weights[PG_MAX_STATES] = {0}, earlier[PG_MAX_STATES];
    copy(&w->power, &w->transition);
    for (int i = 0; i < size; i++) {
        weights[i] = 1;
        memset(w->power.at[i], 0, (size_t)(i - i % order) * sizeof(number));
    }
    set_diagonal(&w->basis, size, 1);
    for (int doubling = 0; doubling < MOST_DOUBLINGS; doubling++) {
        double largest = largest_entry(&w->power);
        if (largest < 1e-3 || largest > 1e30)
            break;
        memcpy(earlier, weights, sizeof weights);
        set_diagonal(&w->change, size, 1);
        for (int i = 0; i < size; i++)
            add_energy(&w->change, weights, w->power.at[i], earlier[i]);
        if (isinf(largest_entry(&w->change)))
            break;
        multiply(w, &w->basis, &w->change, &w->basis);
        change_basis(w, &w->power, &w->change);
        multiply(w, &w->power, &w->power, &w->power);
    }
}

static void store(void *table, pg_dtype dtype, int place, const matrix *m) {
    int count = pg_is_complex(dtype) ? 2 : 1, index = place * PG_MATRIX_VALUES(m->size) * count;
    for (int i = 0; i < m->size; i++)
        for (int j = 0; j < m->size; j++)
            for (int part = 0; part < count; part++) {
                double value = part ? m->at[i][j].imag.high : m->at[i][j].real.high;
                if (pg_real_dtype(dtype) == PG_FLOAT32)
                    ((float *)table)[index++] = (float)value;
                else
                    ((double *)table)[index++] = value;
            }
}

int64_t pg_fill_recursion_table(const pg_cascade *cascade, void *table) {
    workspace *w = malloc(sizeof *w);
    if (!w)
        return pg_fail(PG_MEMORY_ERROR, "the host has no memory for a filter's table");
    find_transition(&w->transition, cascade);
    find_basis(w, cascade->order);
    change_basis(w, &w->transition, &w->basis);
    memset(table, 0, (size_t)(pg_table_values(cascade) * pg_dtypes[cascade->dtype].size));
    store(table, cascade->dtype, PG_TO_BASIS, &w->basis);
    store(table, cascade->dtype, PG_FROM_BASIS, &w->inverse);

    set_diagonal(&w->power, w->transition.size, 1);
    for (int bits = PG_CHUNK; bits; bits /= 2) {
        if (bits % 2)
            multiply(w, &w->power, &w->power, &w->transition);
        multiply(w, &w->transition, &w->transition, &w->transition);
    }
    int64_t memory = PG_CHUNK;
    for (int k = 0; k < PG_POWERS && largest_entry(&w->power) > 0; k++) {
        store(table, cascade->dtype, PG_FIRST_POWER + k, &w->power);
        if (largest_entry(&w->power) > 1e-10)
            memory = (int64_t)PG_CHUNK << (k + 1);
        multiply(w, &w->power, &w->power, &w->power);
    }
    free(w);
    return memory;
}
