"""Layouts in which each row has features, and preferences among labels."""
