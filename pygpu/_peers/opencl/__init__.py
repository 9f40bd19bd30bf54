"""What the modules of pygpu.cl share."""
