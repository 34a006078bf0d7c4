"""Finding the best settings in a space, by asking which of two is better."""
