"""Layouts that compare two items at a time."""
