"""Takes a change through the checks to a report."""
