"""A curve's values as evidence, and how far its own errors may widen a tolerance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dynrep.theory import OBSERVABLES, SIMULATION, Array, Curve

from ..cases import describe
from .evidence import Comparison

ROUNDING = 1e-12
"""Allowed to a solver beyond its own error bound, which may be exactly 0."""
PRECISE = ("hebbian", "infinite", "stationary")
"""The methods that are accurate to 10⁻⁶."""

# An error that widens its own test could excuse any value. These limits are for Eg and Et; see `scaled`.
WIDEST_BOUND = 0.005
"""Five times the default `tol`, because `tol` does not apply to Q and R, and a hard case may miss it."""
WIDEST_STANDARD_ERROR = 0.02
"""About that of Et in the smallest simulation allowed, at α = 0.15."""
WIDEST_TOLERANCE = 0.05
"""For the sum of all estimated errors: about the bias of the roughest approximation."""
_PRECISE_ERROR = 1e-5  # ten times what those methods promise
_LEAST_Q = 1e-8
"""At J = 0, an error of the size of rounding is not a wide one."""


def bound(curve: Curve, name: str) -> Array:
    """A solver's error bound as an allowance. `wide_errors` fails a check in which it is too wide."""
    most = scaled(_PRECISE_ERROR, curve, name) if curve.method in PRECISE else np.inf
    return np.minimum(curve.errors[name], most) + ROUNDING * natural_size(curve.Q, name)


def compared(curve: Curve, name: str, expected: ArrayLike, allowance: ArrayLike, **more: Any) -> Comparison:
    return Comparison(subject(curve), name, expected, curve.values[name], allowance, curve.t, **more)


def wide_errors(curve: Curve) -> Iterator[Comparison]:
    """A failing comparison for each error of the curve that is too wide to test anything."""
    simulated = curve.method == SIMULATION
    limit = WIDEST_STANDARD_ERROR if simulated else max(WIDEST_BOUND, curve.settings.get("tol", 0.0))
    for name in OBSERVABLES:
        widest = scaled(limit, curve, name)
        if not np.all(curve.errors[name] <= widest):
            about = f"{subject(curve)} (an error too wide to test anything)"
            yield Comparison(about, f"{name}_err", 0.0, curve.errors[name], widest, curve.t)


def scaled(size: float, curve: Curve, name: str) -> Array:
    """What an error of `size` in Eg amounts to in `name`, for the longest that J has been so far."""
    longest = np.maximum.accumulate(np.maximum(curve.Q, max(np.max(curve.scenario.q0), _LEAST_Q)))
    return np.asarray(size * np.pi * natural_size(longest, name))


def natural_size(Q: Array, name: str) -> Array:
    """About how far the observable moves, per unit of relative error in J."""
    return {"Q": 2 * Q, "R": np.sqrt(Q)}.get(name, np.full_like(Q, 1 / np.pi))


def subject(curve: Curve) -> str:
    return f"{curve.method}: {describe(curve.scenario)}"
