"""Hidden structure in choices: aspects of items, and clusters of judges."""
