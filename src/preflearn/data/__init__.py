"""The forms that preferences, features and rankings take."""
