"""What every teacher offers: labels, samples, symmetries, and nodes for averages over fresh examples."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self, cast

import numpy as np

from ...numerics.arrays import Array
from ..rule import Rule

ORDERS = {1: (7, 9, 14, 24), 2: (5, 7, 10, 14), 3: (3, 4, 6, 8)}
"""By the number of fields: the nodes per panel at each level of refinement."""


class Probe(NamedTuple):
    """What the nodes must resolve: a function of x = R·y + b + √Δ·u and of z."""

    rule: Rule
    """It gives the function's symmetries and its breakpoints in z."""
    cuts: Callable[[Array], Array]
    """From z to the x at which the function changes, along a new last axis."""
    widths: Array | float
    """The distance in x over which it changes at each cut. It is 0 at a breakpoint."""
    R: Array
    Delta: float
    b: float

    @classmethod
    def of(cls, rule: Rule, R: Array, Delta: float, b: float) -> "Probe":
        return cls(rule, rule.cuts, rule.cut_widths, R, Delta, b)


class FreshNodes(NamedTuple):
    """A quadrature over fresh examples. At each node z is known, and y is normal."""

    y: Array
    """[M, node]: its mean."""
    y_variance: float
    z: Array
    weight: Array
    mirrored: bool = False
    """Each node also stands for its image under (y, z) → (−y, −z)."""

    def field(self, R: Array, Delta: float, b: float) -> tuple[Array, float]:
        """The mean of x at each node, and its standard deviation."""
        return R @ self.y + b, float(Delta + R @ R * self.y_variance) ** 0.5


class Teacher(ABC):
    """The law of the M fields y = B·ξ and of the label z. Arrays of fields are [M, example]."""

    output_noise: float
    weight_noise: float

    @property
    def fields(self) -> int:
        """M."""
        return 1

    @property
    def mean(self) -> float:
        """m, where y is ±m plus a standard normal."""
        return 0.0

    @property
    def has_zero_labels(self) -> bool:
        """Whether a share of the clean labels is exactly 0."""
        return False

    @property
    def has_nodes(self) -> bool:
        """Whether it has few enough fields for `fresh_nodes`. Each makes them 30 times dearer."""
        return self.fields in ORDERS

    @property
    def orders(self) -> tuple[int, ...]:
        """For `fresh_nodes`, from coarse to fine."""
        return ORDERS[self.fields]

    @cached_property
    def clean(self) -> Self:
        """The same teacher without any noise."""
        noises = {name: 0.0 for name in vars(self) if name.endswith("_noise")}
        return cast(Self, replace(cast(Any, self), **noises))

    @cached_property
    def odd(self) -> bool:
        """Whether (−y, −z) has the law of (y, z), and z is never 0."""
        return self.has_symmetry(-np.eye(self.fields), -1) and not self.has_zero_labels

    @cached_property
    def even(self) -> bool:
        """Whether (−y, z) has the law of (y, z)."""
        return self.has_symmetry(-np.eye(self.fields), 1)

    def has_symmetry(self, matrix: Array, z_sign: int, sign_only: bool = False) -> bool:
        """Whether (matrix·y, z_sign·z) has the law of (y, z), or with `sign_only` that of (y, sgn z).

        The matrix permutes the fields and changes their signs. This default is for an odd function of one.
        """
        return bool(matrix[0, 0] == z_sign) or self.output_noise == 0.5

    def output(self, y: Array) -> Array:
        """The teacher's function of the fields, without noise. For clusters it is y itself."""
        return np.asarray(y[0])

    @cached_property
    def regression(self) -> tuple[Array, float, float]:
        """(c, d, e): z is c·y + d, plus a remainder of variance e that is uncorrelated with y."""
        smooth = Probe.of(Rule.smooth(), np.zeros(self.fields), 1.0, 0.0)
        y, y_variance, z, weight, _ = self.fresh_nodes(smooth, self.orders[2])
        design = np.vstack([y, np.ones_like(z)])
        gram = (design * weight) @ design.T + np.diag([y_variance] * self.fields + [0])
        fit = np.linalg.solve(gram, design @ (weight * z))
        rest = weight @ (z - fit @ design) ** 2 + y_variance * fit[:-1] @ fit[:-1]
        return fit[:-1], float(fit[-1]), float(rest)

    @abstractmethod
    def label(self, y: Array, rng: "np.random.Generator") -> Array:
        """Draw z for each example. The type is quoted because NumPy's random module is slow to load."""

    @abstractmethod
    def uniform_count(self, mirrored: bool) -> int:
        """The number of uniforms that `sample` takes for one example."""

    @abstractmethod
    def sample(self, uniforms: Array, mirrored: bool) -> tuple[Array, Array]:
        """(y, z) from rows of uniforms in (0, 1), the most important first. `mirrored` keeps z > 0."""

    @abstractmethod
    def fresh_nodes(self, probe: Probe, order: int, mirrored: bool = False) -> FreshNodes:
        """With `order` nodes in each panel. `mirrored` allows it to leave out those with z < 0."""
