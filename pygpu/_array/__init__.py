"""The Python half of the extension's types. Importing a module attaches its methods to them."""
