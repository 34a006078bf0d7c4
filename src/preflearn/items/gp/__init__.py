"""Scores as a Gaussian process over the items' features."""
