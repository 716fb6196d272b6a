"""Two clusters in place of a teacher."""

from dataclasses import dataclass

import numpy as np
import scipy  # its submodules load on first use

from ...numerics.arrays import Array
from .base import FreshNodes, Probe
from .noise import NoisyLabels, mirror


@dataclass(frozen=True)
class Clusters(NoisyLabels):
    """The clean label c is ±1 with equal chance, and y is cm plus a standard normal."""

    distance: float
    """m."""
    output_noise: float = 0.0
    label_noise: float = 0.0
    weight_noise: float = 0.0
    """Always 0, since no weights make the label."""

    @property
    def mean(self) -> float:
        return self.distance

    def has_symmetry(self, matrix: Array, z_sign: int, sign_only: bool = False) -> bool:
        return self.distance == 0 or super().has_symmetry(matrix, z_sign)

    def label(self, y: Array, rng: "np.random.Generator") -> Array:
        """The cluster is drawn from its law given y. A caller that knows it uses `noisy`."""
        positive = rng.random(y.size) < scipy.special.expit(2 * self.distance * y.ravel())
        return self.noisy(np.where(positive, 1.0, -1.0), rng)

    def uniform_count(self, mirrored: bool) -> int:
        return 1 + (not mirrored) + self._noise_count

    def sample(self, uniforms: Array, mirrored: bool) -> tuple[Array, Array]:
        rows = iter(uniforms)
        offset = scipy.special.ndtri(next(rows))
        clean = np.ones_like(offset) if mirrored else np.where(next(rows) < 0.5, -1.0, 1.0)
        y, z = (clean * (self.distance + offset))[None], self._sampled(clean, rows)
        return mirror(y, z) if mirrored else (y, z)

    def fresh_nodes(self, probe: Probe, order: int, mirrored: bool = False) -> FreshNodes:
        clean = np.array([1.0, -1.0])
        return self._with_noise(
            FreshNodes(self.distance * clean[None], 1.0, clean, np.full(2, 0.5)), probe, order
        )
