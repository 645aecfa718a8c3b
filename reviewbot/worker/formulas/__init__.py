"""Turns a documented formula into plain Python, and compares it with the function that it describes."""
