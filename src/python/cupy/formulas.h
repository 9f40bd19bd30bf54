/* Formula: the body of an ElementwiseKernel as operations of the tape, for one set of dtypes.
 * pygpu/_peers/cupy/formulas/ translates it.
 *
 * There is an input and an output for each parameter, in their order. An input is a scalar of its
 * parameter's dtype, or a view that broadcasts to the outputs' one shape. The outputs have their
 * parameters' dtypes and are claimed. They may overlap the inputs: all reads see what memory held
 * before the call. */
#ifndef PG_FORMULAS_H
#define PG_FORMULAS_H

#include "python/cupy/cupy.h"

/* Ask before each call, and run the compiled body if the answer is no. It is no where the formula
 * would take several launches, or where the compiler might round these arguments otherwise. */
bool pg_formula_suits(PyObject *formula, const pg_input *inputs, pg_array *const *outputs);
/* Returns 0, or -1 with an exception. */
int pg_formula_record(PyObject *formula, const pg_input *inputs, pg_array *const *outputs);

#endif
