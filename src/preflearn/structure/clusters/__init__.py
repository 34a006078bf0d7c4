"""Clusters of judges."""
