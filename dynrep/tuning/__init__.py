"""The stopping time, decay and rate that give the least generalisation error."""

from .search import Tuning, tune

__all__ = ["Tuning", "tune"]
