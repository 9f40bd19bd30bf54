/* The calls of library/stand_ins.h, passed on to pygpu/_base/stand_ins.py. */
#include "python/core.h"

#include "library/stand_ins.h"

static PyObject *fft_side(pg_address address, const pg_fft_side *side) {
    return Py_BuildValue("K(LLL)LL", address, side->embed[0], side->embed[1], side->embed[2],
                         side->stride, side->distance);
}

static int fft(const pg_fft_calls *calls, pg_address in, pg_address out, bool inverse) {
    const pg_fft_layout *layout = &calls->layout;
    int status = 0;
    for (int64_t i = 0; status == 0 && i < calls->count; i++)
        status = pg_status_of(PG_CALL_PYTHON(
            stand_ins, fft, "LLNLiNN", layout->kind, layout->complex_size,
            pg_tuple_of((const int64_t *)layout->lengths, (int)layout->rank), layout->batch,
            inverse, fft_side(in + (pg_address)(i * calls->in_step), &layout->in),
            fft_side(out + (pg_address)(i * calls->out_step), &layout->out)));
    return status;
}

static PyObject *gemm_operand(const pg_matrices *operand) {
    return Py_BuildValue("KLLi", operand->address, operand->leading, operand->stride,
                         operand->transposed);
}

static int gemm(const pg_gemm *g) {
    return pg_status_of(PG_CALL_PYTHON(stand_ins, gemm, "CLLLLNNN", g->type, g->m, g->n, g->k,
                                       g->count, gemm_operand(&g->a), gemm_operand(&g->b),
                                       gemm_operand(&g->c)));
}

static PyObject *solver_stack(const pg_stack *stack) {
    return Py_BuildValue("KCiL", stack->address, stack->kind, stack->itemsize, stack->elements);
}

static int solve(const pg_problem *p) {
    return pg_status_of(PG_CALL_PYTHON(stand_ins, solve, "sCiLLNNNNN", p->routine, p->job,
                                       p->batched, p->m, p->count, solver_stack(&p->info),
                                       solver_stack(&p->arrays[0]), solver_stack(&p->arrays[1]),
                                       solver_stack(&p->arrays[2]), solver_stack(&p->arrays[3])));
}

static PyObject *sparse_matrix(const pg_sparse_matrix *m) {
    return Py_BuildValue("CLLLKKK", m->type, m->rows, m->columns, m->entries, m->indptr, m->indices,
                         m->data);
}

static int spgemm(const pg_spgemm *p) {
    return pg_status_of(PG_CALL_PYTHON(stand_ins, spgemm, "NNN", sparse_matrix(&p->a),
                                       sparse_matrix(&p->b), sparse_matrix(&p->c)));
}

static int spsm(const pg_spsm *p) {
    return pg_status_of(PG_CALL_PYTHON(stand_ins, spsm, "NiKKL", sparse_matrix(&p->a),
                                       p->triangle->is_lower, p->b, p->x, p->width));
}

int pg_stand_ins_init(PyObject *Py_UNUSED(module)) {
    pg_stand_ins = (pg_stand_in_calls){fft, gemm, solve, spgemm, spsm};
    return 0;
}
