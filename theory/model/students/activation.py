"""A hidden unit's function g(x), with the slope that SymPy derives from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...compiler.generated import Formula
from ...numerics.arrays import Array
from ..rule import Rule

_ORDER = 16
"""Nodes in each panel, which average a smooth g to rounding."""


@dataclass(frozen=True)
class Activation:
    function: Rule
    """g, with its breakpoints and Gaussian averages. It ignores z."""
    derivative: Rule
    """g′, likewise."""
    formula: Formula
    """x → (g, g′), which share their work."""
    even: bool = False
    erf: tuple[float, float] | None = None
    """(c, s), if g = c·erf(sx/√2)."""
    coefficients: tuple[float, ...] | None = None
    """From the constant term up, if g is a polynomial."""
    slopes: tuple[float, float] | None = None
    """For x < 0 and x > 0, if g is two straight lines that meet at the origin, as ReLU is."""

    def __call__(self, x: ArrayLike) -> Array:
        return self.function(x, 1.0)

    def slope(self, x: ArrayLike) -> Array:
        return self.derivative(x, 1.0)

    def moments(self, mean: ArrayLike, sd: ArrayLike) -> tuple[Array, Array, Array]:
        """E[g], E[ug] and E[g²] for x = mean + sd·u, with a standard normal u."""
        return self.function.gaussian_averages(np.asarray(mean), np.asarray(sd), np.ones(()), _ORDER)

    @property
    def expression(self) -> str:
        return self.function.expression

    @cached_property
    def breakpoints(self) -> tuple[float, ...]:
        """The x at which g or one of its derivatives jumps, ascending."""
        return tuple(point for point in self.function.breakpoints(1.0).tolist() if point < float("inf"))

    @property
    def continuous(self) -> bool:
        return not self.function.jumps

    @property
    def jumps(self) -> bool:
        """Whether g′ or g jumps, and with it the force on the unit."""
        return self.derivative.jumps or self.function.jumps

    @property
    def odd(self) -> bool:
        return self.function.odd

    @property
    def degree(self) -> int | None:
        """d, if g(cx) = cᵈ g(x) for all c > 0."""
        return 1 if self.slopes else self.function.degree

    @property
    def vector_address(self) -> int:
        """For `forward`."""
        return self.formula.pair_address
