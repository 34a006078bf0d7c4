"""Kernels, with their derivatives by the hyperparameters."""
