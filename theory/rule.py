"""A learning rule as the engines see it: generated code, and what is known of its shape."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .generated import Formula
from .quadrature import gaussian_moments, panels

# A smooth rule bends within a few units of x = 0, however wide the fields' distribution is.
_BENDS = np.array([-32.0, -12.0, -5.0, -2.0, -0.7, 0.0, 0.7, 2.0, 5.0, 12.0, 32.0])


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

    def __call__(self, x: ArrayLike, z: ArrayLike) -> Array:
        return _evaluate(self.formula, x, z)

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

    @property
    def breaks_at_zero(self) -> bool:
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
            return _evaluate(self.loss_formula, x, z)
        ends, z = np.broadcast_arrays(np.asarray(x, float), np.asarray(z, float))
        low, high = np.minimum(ends, 0)[..., None], np.maximum(ends, 0)[..., None]
        cuts = np.sort(np.concatenate([low, np.clip(self.cuts(z), low, high), high], axis=-1))
        nodes, weights = panels(cuts, 6)
        return np.asarray(-np.sign(ends) * np.vecdot(weights, self(nodes, z[..., None])))

    @property
    def scalar_address(self) -> int:
        """For `rule_at`."""
        from .callbacks import scalar_callback

        return int(scalar_callback(self.formula).address)

    @property
    def vector_address(self) -> int:
        """For `rule_over`."""
        from .callbacks import vector_callback

        return int(vector_callback(self.formula).address)


def _evaluate(formula: Formula, x: ArrayLike, z: ArrayLike) -> Array:
    x, z = np.asarray(x, float), np.asarray(z, float)
    values, shape = formula(x, z), np.broadcast(x, z).shape
    fresh = isinstance(values, np.ndarray) and values.shape == shape and values is not x and values is not z
    return values.astype(float, copy=False) if fresh else np.full(shape, values, float)
