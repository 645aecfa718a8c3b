"""Worker processes: start, limits, restart, budget and cache."""
