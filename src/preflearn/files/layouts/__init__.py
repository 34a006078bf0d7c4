"""The ways in which a table can hold preferences: a file for each family."""
