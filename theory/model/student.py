"""The student: its units, their start, and the force on them."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ..numerics.arrays import Array
from .rule import Rule

_PROBES = np.sinh(np.linspace(-4.1, 4.3, 120))
"""Fields at which a rule's symmetries are tested. They avoid round numbers, where a tie may break one."""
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
    def has_symmetry(self, x_sign: int, z_sign: int) -> bool:
        """Whether x_sign·J learns from the labels z_sign·z just as J does from z."""


@dataclass(frozen=True)
class Perceptron(Student):
    """One unit, whose field is the output."""

    q0: float
    r0: float

    @property
    def delta0(self) -> float:
        """Δ₀ = Q₀ − R₀², which is exactly 0 for a start on the teacher."""
        gap = self.q0 - self.r0**2
        return gap if gap > _ROUNDING * self.q0 else 0.0

    @property
    def R0(self) -> Array:
        return np.array([[self.r0]])

    @property
    def Delta0(self) -> Array:
        return np.array([[self.delta0]])

    @property
    def odd(self) -> bool:
        return self.rule.odd

    @property
    def homogeneous(self) -> bool:
        return self.rule.degree == 1

    def has_symmetry(self, x_sign: int, z_sign: int) -> bool:
        x, z = _PROBES[:, None], _PROBES
        image = x_sign * self.rule(x_sign * x, z_sign * z)
        return np.allclose(self.rule(x, z), image, rtol=100 * _ROUNDING, atol=0, equal_nan=True)
