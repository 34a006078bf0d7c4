"""How the number that an observation sees gives its outcome."""
