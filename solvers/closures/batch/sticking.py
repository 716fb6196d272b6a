"""Where G jumps, fields in batch mode may stick: they then take the value of G that holds them there.

Each jump is spread over a ramp as wide as the gap between quantiles, and the ramp is shifted for each
field so that the error is of second order in its width. A field that should stick comes to rest exactly
on the breakpoint, and one that should cross takes exactly as long as it would without the ramp.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Indices, Rule

_ON_THE_POINT = 0.02  # in widths: a field that is held at one end of a ramp only approaches the breakpoint


class Jump(NamedTuple):
    """One discontinuity of G, with one row per node."""

    x: Array
    right: Array
    """G just above x."""
    fall: Array
    """G just below x, less `right`. It is 0 on nodes that lack this jump."""


class Ramp(NamedTuple):
    """The quantiles that are within a ramp's width of one jump."""

    node: Indices
    quantile: Indices
    offset: Array
    """From the breakpoint, in widths."""
    hold: Array
    """The share of the left value of G at which the field would stand still."""
    left_share: Array

    @property
    def stuck(self) -> NDArray[np.bool_]:
        caught = ((self.left_share > 0) & (self.left_share < 1)) | (np.abs(self.offset) < _ON_THE_POINT)
        return np.asarray(caught & (np.abs(self.hold - 0.5) < 0.501))


class ShareOnTheLeft:
    """Prob(x < 0) on the nodes where a jump lies at 0, with a stuck field counted by its share of the left G.

    A ramp is exact in a steady flow of fields. At the start it is off by a known amount, which then fades.
    """

    def __init__(self, jump: Jump) -> None:
        self._applies = (jump.x[:, 0] == 0) & (jump.fall[:, 0] != 0)
        self._bias, self._fading = np.zeros(len(jump.x)), np.ones(len(jump.x))

    def __call__(self, negative: Array, ramp: Ramp, x: Array, mass: Array, age: float) -> Array:
        """`negative` is the plain probability, which is right on the other nodes, and at age 0."""
        shares = (x < 0).astype(np.float64)
        shares[ramp.node, ramp.quantile] = ramp.left_share
        ramped = np.vecdot(mass, shares)
        if age == 0:
            self._bias = ramped - negative
            # Crossing is quicker than settling.
            self._fading[ramp.node] = np.abs(2 * ramp.hold - 1).clip(1.0, 1e100)
        return np.where(self._applies, ramped - self._bias * np.exp(-self._fading * age), negative)


def jumps_of(rule: Rule, z: Array) -> list[Jump]:
    if not rule.jumps:
        return []
    limits = rule.limits(z)
    x = np.where(np.isfinite(limits.points), limits.points, 0.0)
    jumps = map(Jump, x[..., None], limits.above[..., None], limits.drops[..., None])
    return [jump for jump in jumps if jump.fall.any()]


def ramp_shift(hold: Array) -> Array:
    """The ramp's share of the left value of G on the breakpoint. A `hold` outside [0, 1] means crossing."""
    hold = hold.clip(-1e3, 1e3)
    crossing = np.minimum(hold * (1 - hold), 0.0)
    return np.asarray(hold + crossing * np.log((np.abs(hold) + 1e-300) / (np.abs(hold - 1) + 1e-300)))
