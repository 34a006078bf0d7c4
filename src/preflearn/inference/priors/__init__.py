"""Gaussian priors, each with its way of solving once a curvature is added."""
