"""Users' C: reading its text, compiling it, and calling the kernels that it defines."""
