"""Ways to begin the passes. Each gives a `Start`."""
