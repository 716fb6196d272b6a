"""Numerical tools that know nothing of the model: array types, quadrature and vector instructions."""
