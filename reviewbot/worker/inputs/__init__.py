"""Makes inputs for any callable, as source text that a reproducer can repeat."""
