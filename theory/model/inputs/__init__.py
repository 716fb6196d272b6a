"""The inputs' covariance: its spectrum, and the few levels that stand for it in a solver."""

from .base import Inputs
from .spectrum import inputs_of

__all__ = ["Inputs", "inputs_of"]
