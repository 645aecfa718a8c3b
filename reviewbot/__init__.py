"""A code-review bot for tensor libraries that runs what a change claims. See docs/plugins.md for the Python API."""

__version__ = "0.1.0"
