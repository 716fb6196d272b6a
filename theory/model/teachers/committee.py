"""The teacher Σ g(y_n), whose units have the student's activation."""

from dataclasses import dataclass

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


class _Sum(TeacherFunction):
    """Its `formula` is that of one unit."""

    def __call__(self, y: Array) -> Array:
        return np.asarray(self.formula.over(y, 1.0).sum(axis=0))
