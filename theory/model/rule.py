"""A learning rule as the engines see it: generated code, and what is known of its shape."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.generated import Formula
from ..numerics.arrays import Array
from ..numerics.quadrature import even_nodes, gaussian_moments, moments, panels
from .schedule import Schedule

# A smooth rule bends within a few units of x = 0, however wide the fields' distribution is.
BENDS = np.array([-32.0, -12.0, -5.0, -2.0, -0.7, 0.0, 0.7, 2.0, 5.0, 12.0, 32.0])

PROBES = np.sinh(np.linspace(-4.1, 4.3, 120))
"""Fields at which symmetries are tested. They avoid round numbers, where a tie may break one."""

_NEAR, _FAR = 2.0**-40, 2.0**-30
"""Relative distances from a breakpoint: past the rounding of its position, and too short for G to curve."""
_SMALLEST_JUMP = 1e-9
"""Relative to 1 + |G|. A smaller change may be rounding."""
_MANY = 2000
"""Averages from which their arithmetic, and not Python, takes the time. Nested integrals need so many."""
_EVEN_SPACING = 3.5
"""Of evenly spaced x, times the order. For tanh it gives about the error of the panels of that order."""

State = tuple[float, float, float]
"""(t, Q, R)."""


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
    """A function of x and z: the force G, or a metric's error. A `stateful` one is used through `at`."""

    expression: str
    """G(x, z), printed so that it parses back to itself."""
    formula: Formula
    breakpoint_formula: Formula
    loss_formula: Formula | None = None
    averages_formula: Formula | None = None
    """The Gaussian averages in closed form, for a piecewise polynomial."""
    z_breakpoints: tuple[float, ...] = ()
    """The values of |z|, other than 0, at which G is not smooth for all x."""
    z_breakpoint_formula: Formula | None = None
    """The same, if they depend on the state."""
    time_breakpoints: tuple[float, ...] = ()
    time_shapes: tuple[Schedule, ...] = ()
    """Its parts that depend on t alone."""
    uses: frozenset[str] = frozenset()
    """Which of t, Q and R it depends on."""
    proven_symmetries: frozenset[tuple[int, int, bool]] = frozenset()
    """If it is stateful: each (a, b, only at R = 0) for which G(x, z) = a·G(ax, bz)."""
    odd: bool = False
    """G(−x, −z) = −G(x, z), so the examples with z < 0 mirror those with z > 0."""
    sign_only: bool = False
    """G depends on z only through its sign."""
    smooth_in_z: bool = False
    fixed_cuts: bool = False
    """The breakpoints in x are the same for every z."""
    nonnegative: bool = False
    hebbian_gain: float | None = None
    """c, if G = c·sgn z."""
    degree: int | None = None
    """d, if G(cx, z) = cᵈ G(x, z) for all c > 0, and G uses neither Q nor R."""
    monotone: bool = False
    """G never rises with x: its loss is convex."""
    jumps: bool = False
    """G is discontinuous in x."""
    jumps_at_zero: bool = False
    """G jumps at x = 0 for some z. Its force then stays finite as J → 0, and can take J there."""

    @classmethod
    def smooth(cls) -> "Rule":
        """G = 0, which stands for any polynomial of low degree when nodes are placed."""
        zero, none = Formula("def formula(x, z):\n    return 0"), Formula("def formula(z):\n    return ()")
        averages = Formula("def formula(m, s, z):\n    return (0, 0, 0)")
        return cls("0", zero, none, averages_formula=averages, smooth_in_z=True, fixed_cuts=True)

    @property
    def stateful(self) -> bool:
        return bool(self.uses)

    def at(self, t: float, Q: float, R: float) -> "Rule":
        """The rule at one state, as a function of x and z alone. Nothing is compiled."""
        if not self.uses:
            return self
        changes = self._changed_formulas(lambda formula: formula.at(t, Q, R))
        if self.z_breakpoint_formula is not None:
            points = np.unique(np.array(changes["z_breakpoint_formula"](0.0), float))
            changes["z_breakpoints"] = tuple(points[(points > 0) & (points < np.inf)].tolist())
        return replace(self, uses=frozenset(), **changes)

    def unbound(self) -> "Rule":
        return replace(self, **self._changed_formulas(Formula.unbound))

    def slowed(self, factor: float) -> "Rule":
        """With t/factor in place of t."""
        if "t" not in self.uses or factor == 1:
            return self
        changes = self._changed_formulas(lambda formula: formula.slowed(factor))
        changes["time_shapes"] = tuple(shape.slowed(factor) for shape in self.time_shapes)
        return replace(self, time_breakpoints=tuple(factor * t for t in self.time_breakpoints), **changes)

    def probe_states(self) -> list[State]:
        """States, of very different sizes and on every piece in t, at which to test what holds at all."""
        times = [1.3, 0.017, 1100.0, *(1.001 * t for t in self.time_breakpoints)]
        axes = {"t": times, "Q": [1.7, 0.0011, 930.0], "R": [0.46, -0.31, 0.97, 0.013]}
        chosen = [values if name in self.uses else values[:1] for name, values in axes.items()]
        return [(t, Q, cosine * Q**0.5) for t, Q, cosine in product(*chosen)]

    def _changed_formulas(self, change: Callable[[Formula], Formula]) -> dict[str, Any]:
        return {name: change(value) for name, value in vars(self).items() if isinstance(value, Formula)}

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
        if len(columns) < 2:
            return points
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
        """G or its slope jumps at x = 0, in some state."""
        return any((self.at(*state).breakpoints([-1.0, 1.0]) == 0).any() for state in self.probe_states())

    def cuts(self, z: ArrayLike) -> Array:
        """The x between which a few Gauss nodes integrate G well."""
        points = self.breakpoints(z)
        if self.averages_formula is not None:
            return points
        return np.concatenate([points, np.broadcast_to(BENDS, (*points.shape[:-1], len(BENDS)))], axis=-1)

    @cached_property
    def cut_widths(self) -> Array | float:
        """The distance over which G changes at each of its `cuts`."""
        if self.averages_formula is not None:
            return 0.0
        return np.concatenate([np.zeros(len(self.breakpoint_formula(1.0))), (1 + np.abs(BENDS)) / 2])

    @property
    def z_levels(self) -> Array:
        """The labels at which G may not be smooth in z."""
        points = np.array(self.z_breakpoints)
        return np.zeros(0) if self.smooth_in_z else np.concatenate([-points, [0.0], points])

    def gaussian_averages(
        self, mean: Array, sd: Array, z: Array, order: int = 8
    ) -> tuple[Array, Array, Array]:
        """E[G], E[uG] and E[G²] for x = mean + sd·u. A quadrature has `order` nodes in each panel."""
        if self.averages_formula is None:
            if np.ndim(sd) == 0 and (even := self.even_nodes(float(sd), np.size(mean), order)):
                return moments(self(mean[..., None] + sd * even[0], z[..., None]), *even)
            return gaussian_moments(self, self.cuts(z), mean, sd, z, order)
        zero = np.zeros(np.broadcast(mean, sd, z).shape)
        first, tilted, second = self.averages_formula(mean, sd, z)
        return first + zero, tilted + zero, second + zero

    def even_nodes(self, sd: float, count: int, order: int) -> tuple[Array, Array] | None:
        """Nodes in u that serve `count` Gaussian averages alike, where that is accurate and saves time."""
        spacing = min(_EVEN_SPACING / order / max(sd, 1e-300), 1.0)
        if count < _MANY or spacing * order < 1 or len(self.breakpoint_formula(1.0)):
            return None
        return even_nodes(spacing)

    def loss(self, x: ArrayLike, z: ArrayLike) -> Array:
        """The `loss_formula`, or else −∫₀ˣ G dx."""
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
