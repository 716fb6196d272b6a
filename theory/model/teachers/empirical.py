"""The teacher that stands for a data set."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy  # its submodules load on first use

from ...numerics.arrays import Array
from .base import FreshNodes, Probe, Teacher


@dataclass(frozen=True, eq=False)
class EmpiricalTeacher(Teacher):
    """A mixture of cells, in each of which z is known and y is normal. In all, y has mean 0 and variance 1.

    There are no clean labels, so whatever noise the data has counts as part of the teacher.
    """

    y: Array
    """[cell]: its mean."""
    y_variance: float
    z: Array
    weight: Array
    classes: bool
    output_noise: float = 0.0
    weight_noise: float = 0.0

    @property
    def has_zero_labels(self) -> bool:
        return not self.classes

    @property
    def clean(self) -> Self:
        return self

    def has_symmetry(self, matrix: Array, z_sign: int, sign_only: bool = False) -> bool:
        return bool(matrix[0, 0] == z_sign == 1)

    def label(self, y: Array, rng: "np.random.Generator") -> Array:
        """The cell is drawn from its law given y."""
        odds = np.log(self.weight) - (y.reshape(-1, 1) - self.y) ** 2 / (2 * max(self.y_variance, 1e-30))
        return np.asarray(self.z[np.argmax(odds + rng.gumbel(size=odds.shape), axis=1)])

    def uniform_count(self, mirrored: bool) -> int:
        return 2

    def sample(self, uniforms: Array, mirrored: bool) -> tuple[Array, Array]:
        cell = np.cumsum(self.weight)[:-1].searchsorted(uniforms[0])
        return (self.y[cell] + self.y_variance**0.5 * scipy.special.ndtri(uniforms[1]))[None], self.z[cell]

    def fresh_nodes(self, probe: Probe, order: int, mirrored: bool = False) -> FreshNodes:
        return FreshNodes(self.y[None], self.y_variance, self.z, self.weight)
