"""The teacher Σ g(y_n), whose units have the student's activation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compiler.generated import Formula
from ...numerics.arrays import Array
from ...numerics.quadrature import scattered
from ..students.activation import Activation
from .typed import TeacherFunction, TypedTeacher


@dataclass(frozen=True, kw_only=True)
class Committee(TypedTeacher):
    activation: Activation

    @classmethod
    def of(cls, activation: Activation, units: int, *noises: float) -> "Committee":
        """The noises are a `TypedTeacher`'s."""
        switches = (
            f"def formula(*y):\n    return [u - point for u in y for point in {activation.breakpoints}]"
        )
        g = activation(scattered(units))
        zeros = not (g.all() and g.sum(axis=0).all())
        function = _Sum(
            f"sum({activation.expression})", units, activation.function.formula, Formula(switches), zeros
        )
        return cls(function, *noises, activation=activation)

    @cached_property
    def regression(self) -> tuple[Array, float, float]:
        mean, tilted, square = map(float, self.activation.moments(0.0, self.spread))
        units, kept = self.fields, 1 - 2 * self.output_noise
        slope, offset = kept * tilted / self.spread, kept * units * mean
        label = units * (square - mean**2) + (units * mean) ** 2 + self.label_noise**2
        return np.full(units, slope), offset, max(label - units * slope**2 - offset**2, 0.0)


class _Sum(TeacherFunction):
    """Its `formula` is that of one unit."""

    def __call__(self, y: Array) -> Array:
        return np.asarray(self.formula.over(y, 1.0).sum(axis=0))
