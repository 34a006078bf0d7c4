"""One score an item, from the votes alone."""
