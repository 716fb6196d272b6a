"""A hidden layer: the output is Σ a_i g(x_i), and back-propagation gives the force on each unit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...numerics.arrays import Array
from ..rule import State
from ..start import unexplained
from .activation import Activation
from .base import OrderParameters, Student


@dataclass(frozen=True)
class Network(Student):
    """The start is held in tuples, so that a network can be hashed."""

    activation: Activation
    q0: tuple[tuple[float, ...], ...]
    r0: tuple[tuple[float, ...], ...]
    a0: tuple[float, ...]
    b0: tuple[float, ...]

    @property
    def Q0(self) -> Array:
        return np.array(self.q0)

    @cached_property
    def start(self) -> OrderParameters:
        R = np.array(self.r0)
        return OrderParameters(R, unexplained(self.Q0, R), np.array(self.a0), np.array(self.b0))

    @property
    def has_threshold(self) -> bool:
        return bool(any(self.b0) or self.bias_eta)

    @property
    def odd(self) -> bool:
        return self.rule.odd and self.activation.odd and not self.has_threshold

    @property
    def homogeneous(self) -> bool:
        return self.rule.degree == self.activation.degree == 1 and not (self.has_threshold or self.head_eta)

    def output(self, x: Array, a: Array) -> Array:
        return np.asarray(a @ self.activation(x))

    def forces(self, x: Array, z: Array, a: Array, state: State | None = None) -> tuple[Array, Array]:
        g = self.activation(x)
        G = self._force(a @ g, z, state)
        return G * a[:, None] * self.activation.slope(x), G * g
