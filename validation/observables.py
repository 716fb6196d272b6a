"""The four observables of a curve, by name."""

import numpy as np

from dynrep.theory import Array, Curve

from .cases import describe

ERRORS = ("Eg", "Et")
ROUNDING = 1e-12
"""Allowed to a solver beyond its own error bound, which may be exactly 0."""


def values(curve: Curve, name: str) -> Array:
    return np.asarray(getattr(curve, name))


def errors(curve: Curve, name: str) -> Array:
    """A solver's error bound, or a simulation's standard error."""
    return np.asarray(getattr(curve, f"{name}_err"))


def bound(curve: Curve, name: str) -> Array:
    """A solver's error bound, with rounding."""
    return errors(curve, name) + ROUNDING * natural_size(curve.Q, name)


def natural_size(Q: Array, name: str) -> Array:
    """About how far the observable moves, per unit of relative error in J."""
    return {"Q": 2 * Q, "R": np.sqrt(Q)}.get(name, np.full_like(Q, 1 / np.pi))


def subject(curve: Curve) -> str:
    return f"{curve.method}: {describe(curve.scenario)}"
