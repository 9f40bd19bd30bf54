"""NumPy's top-level functions, composed of a few calls to the extension. A file for each family."""
