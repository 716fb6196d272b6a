"""The finite-N simulator, which is the solvers' independent check."""
