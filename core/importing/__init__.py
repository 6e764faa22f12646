"""Finding and reading what a user points at."""
