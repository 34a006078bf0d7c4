"""From bytes, in whatever form, to a table of text with line numbers."""
