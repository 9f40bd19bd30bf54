"""From a Python function of numbers to CUDA C++, for cupy.vectorize.

values.py has NumPy's rules for numbers, expressions.py and functions.py walk the syntax tree, and
the operations themselves are those of kernels/pg/math/operations.cuh.
"""
