"""What Eg and Et measure: the error of one example, as a function of its field x and its label z."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.generated import Formula
from ..numerics.arrays import Array
from .teacher import SignTeacher


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Formula
    """(x, z) → the error."""
    range: tuple[float, float]
    """The least and the greatest error."""
    even: bool
    """The error is the same at (−x, −z) as at (x, z)."""
    sign_only: bool
    """It depends on z only through its sign."""
    scale_free: bool
    """It depends on x only through its sign."""

    outputs: ClassVar[tuple[str, ...]] = ("Eg", "Et")
    """The outputs that are means of the error. They lie in `range`, and `tol` applies to them."""

    def __call__(self, x: ArrayLike, z: ArrayLike) -> Array:
        return self.formula.over(x, z)

    @property
    def vector_address(self) -> int:
        """For `rule_over`."""
        return self.formula.vector_address

    def clip(self, means: ArrayLike) -> Array:
        return np.asarray(np.clip(means, *self.range))

    def tolerance_reached(self, values: Mapping[str, Array], errors: Mapping[str, Array]) -> float:
        """The least `tol` that these errors of the `outputs` meet. It is absolute, whatever the values."""
        return float(np.max([errors[name] for name in self.outputs], initial=0.0))


@dataclass(frozen=True)
class SignError(Metric):
    """The share of wrong signs, in which a tie counts as half an error."""

    name: str = "sign"
    formula: Formula = Formula("def formula(x, z):\n    return (1 - sgn(x)*sgn(z))/2")  # noqa: RUF009
    range: tuple[float, float] = (0.0, 1.0)
    even: bool = True
    sign_only: bool = True
    scale_free: bool = True

    @staticmethod
    def generalisation_error(R: ArrayLike, Delta: ArrayLike) -> Array:
        """Eg = arccos(R/√Q)/π, the paper's (9), in a form that stays accurate near 0. It is ½ at J = 0."""
        at_zero = np.equal(R, 0) & np.equal(Delta, 0)
        return np.where(at_zero, 0.5, np.arctan2(np.sqrt(Delta), R) / np.pi)

    @classmethod
    def fresh_error(cls, teacher: SignTeacher, R: ArrayLike, Delta: ArrayLike) -> Array:
        """The mean error against noisy labels, on examples that the student has not seen."""
        across = np.multiply(Delta, teacher.spread**2) + np.multiply(R, teacher.weight_noise) ** 2
        return teacher.output_noise + (1 - 2 * teacher.output_noise) * cls.generalisation_error(R, across)
