"""What every check is made of: its curves, its comparisons, and the statistics that judge them."""
