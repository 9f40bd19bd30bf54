"""Other libraries' interfaces, as thin layers. Nothing below this floor imports from it."""
