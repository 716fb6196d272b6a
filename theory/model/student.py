"""The student: its units, their start, and the force on them."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache

import numpy as np

from ..numerics.arrays import Array
from .rule import PROBES, Rule

_ROUNDING = 1e-15


@dataclass(frozen=True)
class Student(ABC):
    """K units with fields x_i = J_i·ξ. The force G_i on each follows from the rule G(x, z) of the output."""

    rule: Rule
    _: KW_ONLY
    b0: float = 0.0
    """The threshold at the start."""
    bias_eta: float = 0.0
    """Its rate, as a multiple of η."""

    @property
    def has_threshold(self) -> bool:
        return bool(self.b0 or self.bias_eta)

    @property
    @abstractmethod
    def R0(self) -> Array:
        """[K, M]: the overlaps with the teacher's M vectors at the start."""

    @property
    @abstractmethod
    def Delta0(self) -> Array:
        """[K, K]: Q₀ − R₀R₀ᵀ."""

    @property
    @abstractmethod
    def odd(self) -> bool:
        """Whether the output and the forces change sign when all fields and the label do."""

    @property
    @abstractmethod
    def homogeneous(self) -> bool:
        """Whether scaling J by c > 0 scales the output and the forces by c."""

    @abstractmethod
    def has_symmetry(self, x_sign: int, z_sign: int, orthogonal: bool = False) -> bool:
        """Whether x_sign·J learns from the labels z_sign·z just as J does from z, at any R or only at 0."""


@dataclass(frozen=True)
class Perceptron(Student):
    """One unit, whose field is the output."""

    q0: float
    r0: float
    """The overlap with the teacher's first field."""
    further_r0: tuple[float, ...] = ()
    """Those with its other fields."""

    @property
    def delta0(self) -> float:
        """Δ₀ = Q₀ − R₀², which is exactly 0 for a start on the teacher."""
        gap = self.q0 - sum(r**2 for r in (self.r0, *self.further_r0))
        return gap if gap > _ROUNDING * self.q0 else 0.0

    @property
    def R0(self) -> Array:
        return np.array([[self.r0, *self.further_r0]])

    @property
    def Delta0(self) -> Array:
        return np.array([[self.delta0]])

    @property
    def odd(self) -> bool:
        return self.rule.odd and not self.has_threshold

    @property
    def homogeneous(self) -> bool:
        return self.rule.degree == 1 and not self.has_threshold

    def has_symmetry(self, x_sign: int, z_sign: int, orthogonal: bool = False) -> bool:
        if self.rule.stateful:  # probes could miss the states at which it acts
            return (x_sign, z_sign, orthogonal) in self.rule.proven_symmetries
        return x_sign == z_sign == 1 or _has_symmetry(self.rule, x_sign, z_sign)


@lru_cache(64)
def _has_symmetry(rule: Rule, x_sign: int, z_sign: int) -> bool:
    x, z = PROBES[:, None], PROBES
    image = x_sign * rule(x_sign * x, z_sign * z)
    return np.allclose(rule(x, z), image, rtol=100 * _ROUNDING, atol=0, equal_nan=True)
