"""Scores that drift over time, and forecasts."""
