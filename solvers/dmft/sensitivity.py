"""How strongly the rule reacts to a change of the fields, measured on a pilot's examples."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Rule, UnitModel

from .scheme import State

_NARROWEST = 1e-6  # of |J|


class Sensitivity(NamedTuple):
    G: Array
    share: Array
    """Each example's share of ⟨G²⟩."""
    force: float
    """√⟨G²⟩."""
    slope: float
    """⟨|∂G/∂x|⟩, where a jump counts by the density of the fields around it."""
    own_slope: float
    """The same, weighted by `share`."""


def sensitivity(rule: Rule, x: Array, z: Array, mass: Array, size: float, spread: float) -> Sensitivity:
    """`mass` sums to 1, `size` is that of the fields, and `spread` is √Δ."""
    width = max(spread / 2, _NARROWEST * size) or 1.0
    low, G, high = np.nan_to_num(rule(x + np.array([[-width], [0.0], [width]]), z)).clip(-1e150, 1e150)
    largest, slopes = np.abs(G).max() or 1.0, np.abs(high - low) / (2 * width)
    power = mass * (G / largest) ** 2
    share = power / (power.sum() or 1.0)
    return Sensitivity(
        G, share, largest * float(power.sum()) ** 0.5, float(mass @ slopes), float(share @ slopes)
    )


def fastest_rate(shared: float, own: float) -> float:
    """The largest eigenvalue, after Marchenko and Pastur, from the rates that all examples and one cause."""
    return float((shared**0.5 + own**0.5) ** 2)


def leverage(model: UnitModel) -> float:
    """The factor by which a threshold and clusters speed up the fields' common motion."""
    return 1 + model.teacher.mean**2 + model.student.bias_eta


def closest(states: list[State]) -> State:
    """The one nearest to the teacher."""
    return min(states, key=lambda state: np.nan_to_num(state.angle or np.nan, nan=2.0))
