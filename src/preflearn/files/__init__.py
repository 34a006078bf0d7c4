"""Everything that opens a file. Reading goes one way: `formats`, `tables`, `layouts`."""
