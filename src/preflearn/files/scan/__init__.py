"""Comparisons in many files, read where they are used."""
