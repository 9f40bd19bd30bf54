"""Importing this does nothing, as pygpu loads each library at first use."""
