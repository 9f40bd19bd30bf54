"""Arithmetic beyond the ufuncs: on each element, on neighbours, over axes, and products."""
