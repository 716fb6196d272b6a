"""The closures that solve a saddle point for φ: `replica` and `annealed`."""
