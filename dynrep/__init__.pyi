from .engines import fields
from .formats.results import load, save, to_pandas
from .plots import plot
from .simulate import Run, Trajectory, measure, single_run, trajectory
from .solvers import METHODS, solve
from .sweeps import Study, Sweep, sweep
from .theory import (
    RULES,
    ComputationError,
    Curve,
    Diverged,
    DynrepError,
    Fields,
    InputError,
    NotCovered,
    Scenario,
    Tuning,
    derive,
)
from .tuning import tune
from .validation import figure, validate

__version__: str
__all__ = [
    "METHODS",
    "RULES",
    "ComputationError",
    "Curve",
    "Diverged",
    "DynrepError",
    "Fields",
    "InputError",
    "NotCovered",
    "Run",
    "Scenario",
    "Study",
    "Sweep",
    "Trajectory",
    "Tuning",
    "derive",
    "fields",
    "figure",
    "load",
    "measure",
    "plot",
    "save",
    "single_run",
    "solve",
    "sweep",
    "to_pandas",
    "trajectory",
    "tune",
    "validate",
]
