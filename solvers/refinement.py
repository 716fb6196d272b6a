"""Error control for the deterministic methods: refine everything at once until two results agree."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from dynrep.theory import OBSERVABLES, Array, Estimate

EXACT_TOL = 1e-6
"""The methods that are exact and cheap meet this, whatever looser tolerance was asked for."""

_ROUNDING = 1e-12


def unchecked(Q: Array, R: Array, Eg: Array, Et: Array, **extras: Any) -> Estimate:
    """One resolution's result, whose errors `refined` fills in."""
    unknown = np.full_like(Q, np.inf)
    return Estimate(Q, R, Eg, Et, unknown, unknown, unknown, unknown, **extras)


def refined(at_level: Callable[[int], Estimate], tol: float, finest: int) -> Estimate:
    """The first level, up to `finest`, that differs from the one before by at most `tol` in Eg and Et.

    Each level must at least halve the error, so that the difference bounds the finer one's. The largest
    difference stands for all times, since two curves may cross at any one of them.
    """
    coarse = at_level(0)
    for level in range(1, finest + 1):
        fine = _with_errors(at_level(level), coarse)
        if np.all(np.maximum(fine.Eg_err, fine.Et_err) <= tol):
            break
        coarse = fine
    return fine


def _with_errors(fine: Estimate, coarse: Estimate) -> Estimate:
    shared = slice(min(len(fine.Q), len(coarse.Q)))  # they may diverge at slightly different times
    Q, one = np.maximum(fine.Q, 1e-300), np.ones_like(fine.Q)
    errors: dict[str, Any] = {}
    for name, scale in zip(OBSERVABLES, (Q, np.sqrt(Q), one, one), strict=True):
        gap = np.abs(getattr(fine, name)[shared] - getattr(coarse, name)[shared]) / scale[shared]
        errors[f"{name}_err"] = scale * (gap.max(initial=0.0) + _ROUNDING)
    return replace(fine, **errors)
