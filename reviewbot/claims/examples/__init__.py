"""Docstring examples as claims: their steps, and whether two printed results say the same."""
