"""Builds instances of a class, and sees whether an operation keeps one of their fields."""
