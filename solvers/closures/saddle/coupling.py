"""What the replica and annealed closures share: a quadrature for s, and a fast exponential."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Indices, fast_kernel

from ..closure import Points

LEAST_RHO2 = 1e-8  # φ has a factor 1/ρ, and is within 1e-4 of its limit u − ū here
_REACH = 5.3  # the normal density's mass beyond is 1e-7
_LADDER = 1.2  # the ratio between the sizes of grid, so that the grid seldom changes


class NormalGrid(NamedTuple):
    """The trapezoid rule for ∫ds 𝒩(s), which converges exponentially in the step."""

    s: Array
    weight: Array


@cache
def normal_grid(half_count: int) -> NormalGrid:
    s = _REACH * np.arange(-half_count, half_count + 1) / half_count
    weight = np.exp(-s * s / 2)
    return NormalGrid(s, weight / weight.sum())


def grid_with_step(step: float) -> NormalGrid:
    """A grid at least this fine."""
    return normal_grid(math.ceil(_LADDER ** math.ceil(math.log(_REACH / step, _LADDER))))


class Centred(NamedTuple):
    """Each node's p about its mean ū, without the slightly negative masses of a high-order mesh."""

    u: Array
    mass: Array
    start: Indices
    weight: Array
    mean: Array
    """ū, per node."""

    @classmethod
    def of(cls, points: Points) -> "Centred":
        mean = points.mean(points.u)
        mass = np.maximum(points.mass, 0.0)
        mass /= points.spread_out(np.add.reduceat(mass, points.start[:-1]))
        shift = np.add.reduceat(mass * points.u, points.start[:-1])
        return cls(points.u - points.spread_out(shift), mass, points.start, points.weight, mean)


def coupling_strength(rho2: float) -> float:
    """b = ρ/(1 − ρ²)."""
    return math.sqrt(rho2) / (1 - rho2)


@fast_kernel
def fast_exp(x: float) -> float:
    """exp(x) for x ≤ 0, to 1e-9, and never below e⁻⁸⁰. Unlike a call to libm, it vectorises."""
    t = (x if x > -80.0 else -80.0) / 256
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720 + t / 5040))))))
    for _ in range(8):
        value *= value
    return value
