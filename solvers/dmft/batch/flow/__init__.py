"""Gradient flow: its steps, and the forces over one of them."""
