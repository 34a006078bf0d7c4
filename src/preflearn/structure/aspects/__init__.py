"""Elimination by aspects."""
