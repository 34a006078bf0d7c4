"""From a table to preferences. `choose.py` lists the layouts."""
