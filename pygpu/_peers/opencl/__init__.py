"""What the modules of pygpu.cl share, and the members that PyOpenCL adds to arrays."""
