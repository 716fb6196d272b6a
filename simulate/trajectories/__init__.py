"""`trajectory`: every update of a small run, seen in a plane."""
