"""Simulation of a perceptron with N weights: the independent check on the theory."""

from . import engine
from .record import Run, measure, single_run
from .trajectories.paths import Landscape, Plane, Trajectory
from .trajectories.tracing import trajectory
