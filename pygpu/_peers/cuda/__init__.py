"""PyCUDA's interface."""
