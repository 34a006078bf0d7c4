"""A running study: its store, web page and terminal prompt."""
