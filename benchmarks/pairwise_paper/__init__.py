"""The experiments of Fürnkranz and Hüllermeier (2003), and those that the paper leaves open."""
