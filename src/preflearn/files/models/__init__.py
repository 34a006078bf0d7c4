"""The .plm format of saved models."""
