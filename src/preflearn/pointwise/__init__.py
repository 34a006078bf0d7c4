"""Gaussian-process classification and regression."""
