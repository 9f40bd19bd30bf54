"""NumPy's top-level functions, each composed of a few calls to the extension.

A file holds one family, and its `__all__` says which functions those are:

- Making arrays: conversion, creation, grids.
- Rearranging: views, joining, padding, bits.
- Indexing: keys, flat, taking, putting, counting, index_arrays, iterators.
- Ordering and comparing: sorting, sets, comparing.
- Computing: math/, statistics/, callables.
- Types and settings: dtypes, constants.

Ufuncs, plain reductions, matmul, concatenate, roll and most of pad are in the extension.
Polynomials, windows and files are in pygpu/lib.
"""
