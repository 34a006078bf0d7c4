"""Laplace, expectation propagation, Markov chains, and the search for hyperparameters."""
