"""Scores from a support vector machine over the items' features."""
