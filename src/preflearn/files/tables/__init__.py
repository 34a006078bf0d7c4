"""A table of text with line numbers, and the reading of its cells as names and numbers."""
