"""Prose, shapes and formulas as typed claims: text in, data out."""
