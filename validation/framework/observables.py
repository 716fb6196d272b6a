"""A curve's values as evidence, and how far its own errors may widen a tolerance."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dynrep.theory import SIMULATION, Array, Curve, Scenario

from ..cases import describe
from .evidence import Comparison

ROUNDING = 1e-12
"""Allowed to a solver beyond its own error bound, which may be exactly 0."""
PRECISE = ("hebbian", "infinite", "stationary")
"""The methods that are accurate to 10⁻⁶, for one unit with isotropic inputs."""

# An error that widens its own test could excuse any value. These limits are for the sign error; see `scaled`.
WIDEST_BOUND = 0.005
"""Five times the default `tol`, because `tol` does not apply to Q and R, and a hard case may miss it."""
WIDEST_STANDARD_ERROR = 0.02
"""About that of Et in the smallest simulation allowed, at α = 0.15."""
WIDEST_TOLERANCE = 0.05
"""For the sum of all estimated errors: about the bias of the roughest approximation."""
_PRECISE_ERROR = 1e-5  # ten times what those methods promise
_LEAST_Q = 1e-8
"""At J = 0, an error of the size of rounding is not a wide one."""


def quantities(curve: Curve) -> list[str]:
    """The columns that a theory and a simulation share: each entry of Q, R, a and b, and the errors."""
    names = [name for name in ("Q", "R", *curve.metric.outputs, "a", "b") if name in curve.values]
    return [column for name in names for column in entries(curve, name)]


def entries(curve: Curve, name: str) -> list[str]:
    """The columns that hold a quantity, which may be a vector or a matrix."""
    return [column for column in curve.columns if re.fullmatch(rf"{name}(_\d+)+", column)] or [name]


def error_of(curve: Curve, name: str) -> Array:
    return curve.columns[f"{name}_err"]


def bound(curve: Curve, name: str) -> Array:
    """A solver's error bound as an allowance. `wide_errors` fails a check in which it is too wide."""
    scenario = curve.scenario
    plain = not (scenario.hidden or scenario.teacher_hidden) and scenario.spectrum == Scenario.spectrum
    most = scaled(_PRECISE_ERROR, curve, name) if curve.method in PRECISE and plain else np.inf
    return np.minimum(error_of(curve, name), most) + ROUNDING * natural_size(curve, name)


def compared(curve: Curve, name: str, expected: ArrayLike, allowance: ArrayLike, **more: Any) -> Comparison:
    return Comparison(subject(curve), name, expected, curve.columns[name], allowance, curve.t, **more)


def wide_errors(curve: Curve, tol: float | None = None) -> Iterator[Comparison]:
    """A failing comparison for each error of the curve that is too wide to test anything.

    That depends on `tol`, which is by default the curve's own.
    """
    simulated = curve.method == SIMULATION
    limit = WIDEST_STANDARD_ERROR if simulated else max(WIDEST_BOUND, tol or curve.settings.get("tol", 0.0))
    for name in quantities(curve):
        widest, errors = scaled(limit, curve, name), error_of(curve, name)
        if not np.all(errors <= widest):
            about = f"{subject(curve)} (an error too wide to test anything)"
            yield Comparison(about, f"{name}_err", 0.0, errors, widest, curve.t)


def scaled(size: float, curve: Curve, name: str) -> Array:
    """What an error of `size` in the sign error amounts to in `name`, for the longest that J has been."""
    longest = np.maximum.accumulate(
        np.maximum(_squared_length(curve), max(curve.scenario.start[0].max(), _LEAST_Q))
    )
    return np.asarray(size * np.pi * natural_size(curve, name, longest))


def natural_size(curve: Curve, name: str, Q: Array | None = None) -> Array:
    """About how far the quantity moves, per unit of relative error in J, at the curve's Q or at this one."""
    Q = _squared_length(curve) if Q is None else Q
    if name.startswith("Q"):
        return 2 * Q
    if name.startswith(("a", "b")):
        return np.sqrt(Q + curve.columns[name] ** 2)
    if name.startswith("R"):
        return np.sqrt(Q)
    if not curve.metric.relative:
        return np.full_like(Q, 1 / np.pi)
    largest = max(np.abs(curve.values[error]).max() for error in curve.metric.outputs)
    return curve.metric.scale(curve.values[name], largest)


def _squared_length(curve: Curve) -> Array:
    """Q, or for a network that of its longest unit."""
    return curve.Q if curve.Q.ndim == 1 else np.asarray(curve.Q.max(axis=(1, 2)))


def subject(curve: Curve) -> str:
    return f"{curve.method}: {describe(curve.scenario)}"
