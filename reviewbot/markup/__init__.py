"""Docstring markup: text in, data out. Only the standard library, since the worker reads docstrings too."""
