"""Layouts in which a question places several items: each gives `Rankings`."""
