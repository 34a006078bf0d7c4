"""What any part may use, and which knows nothing of preferences."""
