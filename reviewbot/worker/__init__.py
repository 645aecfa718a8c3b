"""Runs in the project's interpreter, with nothing but the standard library and the project's own packages."""
