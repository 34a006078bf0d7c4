"""What was observed, as sums that Newton's method and EP can ask for."""
