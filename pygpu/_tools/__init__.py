"""Tools for people at a prompt: timing, profiles, reports and advice."""
