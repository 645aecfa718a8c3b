"""Runs a docstring's examples, and judges what they print."""
