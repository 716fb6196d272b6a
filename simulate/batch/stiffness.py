"""The part of the batch flow that a spectrum makes fast.

Component c of the weights relaxes at about λ_c times the mean curvature of the loss in the fields. The flows
take that part in closed form, and so keep steps as long as for isotropic inputs. They stay right if the
estimate is poor, and only their steps get shorter.
"""

import math
from collections.abc import Callable

import numpy as np

from dynrep.theory import Array

from ..data import combined

_SERIES = 1e-4  # below it, the closed form of φ₂ loses more by rounding than its series leaves out


class Stiffness:
    """The linear map curvature ⊗ λ on bare changes. It is diagonal once the units are mixed by `modes`."""

    def __init__(self, forces: Callable[[Array], Array], x: Array, width: float, eigenvalues: Array) -> None:
        """`forces` gives G_i for the fields x. They are differenced over ± `width`."""
        shifts = width * np.eye(len(x))[:, :, None]
        slopes = np.array([(forces(x - shift) - forces(x + shift)).mean(axis=1) for shift in shifts])
        curvature = np.nan_to_num((slopes + slopes.T) / (4 * width), posinf=0.0, neginf=0.0)
        values, vectors = np.linalg.eigh(curvature)
        self._modes = np.ascontiguousarray(vectors.T)
        self.rates: Array = np.outer(values.clip(0), np.append(eigenvalues, [0, 0]))
        """[mode, N + 2], which is 0 for b and a."""

    def times(self, factors: Array, vectors: Array) -> Array:
        """Apply a function of the map, given its values at the `rates`."""
        if len(vectors) == 1:
            return factors * vectors
        return combined(self._modes.T, factors * combined(self._modes, vectors))


def phi_functions(decays: Array) -> tuple[Array, Array]:
    """φ₁(−d) = (1 − e^(−d))/d and φ₂(−d) = (1 − φ₁)/d, for d ≥ 0."""
    decays = np.maximum(decays, math.ulp(1.0))
    first = -np.expm1(-decays) / decays
    return first, np.where(decays < _SERIES, 1 / 2 - decays / 6, (1 - first) / decays)
