"""Random numbers: Sobol points, and the examples."""
