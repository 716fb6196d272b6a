"""Simulation of a perceptron with N weights: the independent check on the theory."""

from . import engine
from .ensemble import measure
from .paths import Landscape, Plane, Trajectory
from .record import Run, single_run
from .tracing import trajectory

__all__ = ["Landscape", "Plane", "Run", "Trajectory", "engine", "measure", "single_run", "trajectory"]
