"""A learning rule as the engines see it: generated code, and what is known of its shape."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.generated import Formula
from ..numerics.arrays import Array
from ..numerics.quadrature import gaussian_moments, panels

# A smooth rule bends within a few units of x = 0, however wide the fields' distribution is.
_BENDS = np.array([-32.0, -12.0, -5.0, -2.0, -0.7, 0.0, 0.7, 2.0, 5.0, 12.0, 32.0])

_NEAR, _FAR = 2.0**-40, 2.0**-30
"""Relative distances from a breakpoint: past the rounding of its position, and too short for G to curve."""
_SMALLEST_JUMP = 1e-9
"""Relative to 1 + |G|. A smaller change may be rounding."""


class Limits(NamedTuple):
    """G on both sides of its breakpoints, as [breakpoint, label]. The sides are equal unless G jumps."""

    points: Array
    """Ascending. One that is absent is +inf."""
    below: Array
    above: Array

    @property
    def drops(self) -> Array:
        return self.below - self.above


@dataclass(frozen=True)
class Rule:
    expression: str
    """G(x, z), printed so that it parses back to itself."""
    formula: Formula
    loss_formula: Formula | None
    breakpoint_formula: Formula
    averages_formula: Formula | None
    """The Gaussian averages in closed form, for a piecewise polynomial."""
    z_breakpoints: tuple[float, ...]
    """The values of |z|, other than 0, at which G is not smooth for all x."""
    odd: bool
    """G(−x, −z) = −G(x, z), so the examples with z < 0 mirror those with z > 0."""
    sign_only: bool
    """G depends on z only through its sign."""
    hebbian_gain: float | None
    """c, if G = c·sgn z."""
    degree: int | None
    """d, if G(cx, z) = cᵈ G(x, z) for all c > 0."""
    monotone: bool = False
    """G never rises with x: its loss is convex."""
    jumps: bool = False
    """G is discontinuous in x."""
    jumps_at_zero: bool = False
    """G jumps at x = 0 for some z. Its force then stays finite as J → 0, and can take J there."""

    def __call__(self, x: ArrayLike, z: ArrayLike) -> Array:
        return self.formula.over(x, z)

    def breakpoints(self, z: ArrayLike) -> Array:
        """The x at which G or its slope jumps, sorted along a new last axis. One that is absent is +inf."""
        z = np.asarray(z, float)
        columns = self.breakpoint_formula(z)
        points = np.empty((*z.shape, len(columns)))
        for index, column in enumerate(columns):
            points[..., index] = column
        points[~np.isfinite(points)] = np.inf
        points.sort()
        points[..., 1:][points[..., 1:] == points[..., :-1]] = np.inf
        points.sort()
        return points

    def limits(self, z: Array) -> Limits:
        """For a vector of labels. G jumps where its change does not shrink with the distance."""
        points = np.ascontiguousarray(self.breakpoints(z).T)
        present = np.isfinite(points)
        x = np.where(present, points, 0.0)
        scale = 1 + np.abs(x)
        present[1:] &= np.diff(x, axis=0) > 2 * _NEAR * scale[1:]  # two formulas may give one point
        near, far = (np.array([self(x - gap * scale, z), self(x + gap * scale, z)]) for gap in (_NEAR, _FAR))
        with np.errstate(all="ignore"):
            below, above = near + (near - far) / (_FAR / _NEAR - 1)
            change = np.abs(near[0] - near[1])
            lasting = change > 0.9 * np.abs(far[0] - far[1])
            jumps = present & lasting & (change > _SMALLEST_JUMP * (1 + np.abs(above)))
        above = np.where(present & ~jumps, self(x, z), above)
        return Limits(points, np.where(jumps, below, above), above)

    @property
    def breaks_at_zero(self) -> bool:
        """G or its slope jumps at x = 0."""
        return bool((self.breakpoints([-1.0, 1.0]) == 0).any())

    def cuts(self, z: ArrayLike) -> Array:
        """The x between which a few Gauss nodes integrate G well."""
        points = self.breakpoints(z)
        if self.averages_formula is not None:
            return points
        return np.concatenate([points, np.broadcast_to(_BENDS, (*points.shape[:-1], len(_BENDS)))], axis=-1)

    def gaussian_averages(
        self, mean: Array, sd: Array, z: Array, order: int = 8
    ) -> tuple[Array, Array, Array]:
        """E[G], E[uG] and E[G²] for x = mean + sd·u. A quadrature has `order` nodes in each panel."""
        if self.averages_formula is None:
            return gaussian_moments(self, self.cuts(z), mean, sd, z, order)
        zero = np.zeros(np.broadcast(mean, sd, z).shape)
        first, tilted, second = self.averages_formula(mean, sd, z)
        return first + zero, tilted + zero, second + zero

    def loss(self, x: ArrayLike, z: ArrayLike) -> Array:
        """The loss that was typed, or else −∫₀ˣ G dx."""
        if self.loss_formula is not None:
            return self.loss_formula.over(x, z)
        ends, z = np.broadcast_arrays(np.asarray(x, float), np.asarray(z, float))
        low, high = np.minimum(ends, 0)[..., None], np.maximum(ends, 0)[..., None]
        cuts = np.sort(np.concatenate([low, np.clip(self.cuts(z), low, high), high], axis=-1))
        nodes, weights = panels(cuts, 6)
        return np.asarray(-np.sign(ends) * np.vecdot(weights, self(nodes, z[..., None])))

    @property
    def scalar_address(self) -> int:
        """The address of G as machine code, for `rule_at`."""
        return self.formula.scalar_address

    @property
    def vector_address(self) -> int:
        """The same for `rule_over`."""
        return self.formula.vector_address
