"""Models that rank a fixed set of labels for each row."""
