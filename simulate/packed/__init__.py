"""Inputs at one bit each, and the vectorised products with them."""
