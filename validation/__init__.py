"""Checks of every method against exact results and the simulator."""

from .spectral import batch_linear
from .tables import ReferenceCase, reference_cases

__all__ = ["ReferenceCase", "batch_linear", "reference_cases"]
