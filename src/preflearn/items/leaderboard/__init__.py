"""What `BradleyTerry` is made of: its tallies, its fit, its intervals and its notes."""
