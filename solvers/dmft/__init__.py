"""Dynamical mean-field theory: the exact learning curves of any rule. docs/dmft.md has the mathematics."""

from .limits import refusal
from .solver import run

__all__ = ["refusal", "run"]
