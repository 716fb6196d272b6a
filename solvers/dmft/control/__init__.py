"""The driver: a pilot run finds the time steps, and an ensemble of runs gives the curves and their errors."""
