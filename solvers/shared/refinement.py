"""Error control for the deterministic methods: refine everything at once until two results agree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dynrep.theory import OBSERVABLES, Array, Estimate

from .budget import OutOfWork

EXACT_TOL = 1e-6
"""The methods that are exact and cheap meet this, whatever looser tolerance was asked for."""

_ROUNDING = 1e-12


def unchecked(Q: Array, R: Array, Eg: Array, Et: Array, step_error: float = 0.0, **extras: Any) -> Estimate:
    """One resolution's result, to whose errors `refined` adds.

    They start at what one step may add to ln√Q and to the angle, since two resolutions may agree by chance.
    """
    angle = np.full_like(Q, step_error)
    return Estimate(Q, R, Eg, Et, 2 * Q * angle, 2 * np.sqrt(Q) * angle, angle, angle, **extras)


def refined(at_level: Callable[[int], Estimate], tol: float, finest: int, erratic: bool = False) -> Estimate:
    """The first level, up to `finest`, that differs from the one before by at most `tol` in Eg and Et.

    Each level must at least halve the error, so that the difference bounds the finer one's. The largest
    difference stands for all times, since two curves may cross at any one of them. Where convergence is
    `erratic`, two levels may agree by chance, so half of the difference before counts as well.
    A level that runs out of work leaves the one before it as the answer.
    """
    fine, earlier = at_level(0), np.zeros(len(OBSERVABLES))
    for level in range(1, finest + 1):
        try:
            coarse, fine = fine, at_level(level)
        except OutOfWork:
            if level == 1:
                raise
            break
        gaps = _gaps(fine, coarse)
        bounds, earlier = np.maximum(gaps, erratic * earlier / 2) + _ROUNDING, gaps
        if bounds[2:].max() <= tol and level > erratic:
            break
    errors = zip(OBSERVABLES, bounds[:, None] * _scales(fine), strict=True)
    return replace(fine, **{f"{name}_err": getattr(fine, f"{name}_err") + error for name, error in errors})


def _scales(estimate: Estimate) -> Array:
    """The sizes against which Q, R, Eg and Et are measured."""
    return np.asarray(np.maximum(estimate.Q, 1e-300) ** np.array([[1.0], [0.5], [0.0], [0.0]]))


def _gaps(fine: Estimate, coarse: Estimate) -> Array:
    shared = slice(min(len(fine.Q), len(coarse.Q)))  # they may diverge at slightly different times
    gaps = [getattr(fine, name)[shared] - getattr(coarse, name)[shared] for name in OBSERVABLES]
    return np.asarray(np.max(np.abs(gaps) / _scales(fine)[:, shared], axis=1, initial=0.0))
