"""From named tables of results to the forms that people hand on."""
