"""A curve's values as evidence, and how far its own errors may widen a tolerance."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dynrep.theory import SIMULATION, Array, Curve

from ..cases import describe
from .evidence import Comparison

ROUNDING = 1e-12
"""Allowed to a solver beyond its own error bound, which may be exactly 0."""
PRECISE = ("hebbian", "infinite", "stationary")
"""The methods that are accurate to 10⁻⁶."""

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
    """The columns that a theory and a simulation share: Q, R or its entries, the errors, and b."""
    columns = [name for name in curve.columns if name.startswith("R_") and not name.endswith("_err")]
    return [
        "Q",
        *(columns or ["R"]),
        *(name for name in (*curve.metric.outputs, "b") if name in curve.values),
    ]


def error_of(curve: Curve, name: str) -> Array:
    return curve.columns[f"{name}_err"]


def bound(curve: Curve, name: str) -> Array:
    """A solver's error bound as an allowance. `wide_errors` fails a check in which it is too wide."""
    most = scaled(_PRECISE_ERROR, curve, name) if curve.method in PRECISE else np.inf
    return np.minimum(error_of(curve, name), most) + ROUNDING * natural_size(curve, name)


def compared(curve: Curve, name: str, expected: ArrayLike, allowance: ArrayLike, **more: Any) -> Comparison:
    return Comparison(subject(curve), name, expected, curve.columns[name], allowance, curve.t, **more)


def wide_errors(curve: Curve) -> Iterator[Comparison]:
    """A failing comparison for each error of the curve that is too wide to test anything."""
    simulated = curve.method == SIMULATION
    limit = WIDEST_STANDARD_ERROR if simulated else max(WIDEST_BOUND, curve.settings.get("tol", 0.0))
    for name in quantities(curve):
        widest, errors = scaled(limit, curve, name), error_of(curve, name)
        if not np.all(errors <= widest):
            about = f"{subject(curve)} (an error too wide to test anything)"
            yield Comparison(about, f"{name}_err", 0.0, errors, widest, curve.t)


def scaled(size: float, curve: Curve, name: str) -> Array:
    """What an error of `size` in the sign error amounts to in `name`, for the longest that J has been."""
    longest = np.maximum.accumulate(np.maximum(curve.Q, max(np.max(curve.scenario.q0), _LEAST_Q)))
    return np.asarray(size * np.pi * natural_size(curve, name, longest))


def natural_size(curve: Curve, name: str, Q: Array | None = None) -> Array:
    """About how far the quantity moves, per unit of relative error in J, at the curve's Q or at this one."""
    Q = curve.Q if Q is None else Q
    if name == "Q":
        return 2 * Q
    if name == "b":
        return np.sqrt(Q + curve.values["b"] ** 2)
    if name.startswith("R"):
        return np.sqrt(Q)
    if not curve.metric.relative:
        return np.full_like(Q, 1 / np.pi)
    largest = max(np.abs(curve.values[error]).max() for error in curve.metric.outputs)
    return curve.metric.scale(curve.values[name], largest)


def subject(curve: Curve) -> str:
    return f"{curve.method}: {describe(curve.scenario)}"
