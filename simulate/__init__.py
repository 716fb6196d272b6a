"""Simulation of a student with N inputs: the independent check on the theory."""

from . import engine
from .record import Run, measure, single_run
from .trajectories.paths import Landscape, Plane, Trajectory
from .trajectories.tracing import trajectory
