"""Everything that opens a file: tables, layouts, model files and partitioned data."""
