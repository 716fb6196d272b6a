"""A grid of jobs that can run anywhere, and resume."""

from .result import Sweep, plot_axes
from .running import sweep
from .study import Study
