"""The times that must be solved for. Nothing changes while η = 0, and batch learning knows only τ = ∫η dt."""

import numpy as np

from dynrep.theory import Array, Model

from .replica import Indices

_INSTANT = 1e-9


def learning_times(model: Model, times: Array) -> tuple[Array, Indices]:
    """At least two distinct times from 0 (τ in batch mode), and the place of each of `times` among them."""
    clock = np.maximum.accumulate(np.asarray(model.schedule.integral(times), float))
    clocks, first, places = np.unique(np.r_[0, clock], return_index=True, return_inverse=True)
    distinct = clocks if model.batch else np.r_[0, times][first]
    return (distinct if distinct[-1] > 0 else np.array([0, _INSTANT])), places[1:]


def real_time(model: Model, time: float, end: float) -> float:
    """The t that a solver's time stands for."""
    if not model.batch:
        return time
    mesh = np.linspace(0, end, 4097)
    return float(np.interp(time, model.schedule.integral(mesh), mesh))
