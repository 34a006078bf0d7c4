"""Which pair to ask next, and when to stop."""
