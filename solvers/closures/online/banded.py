"""Drift and diffusion of F as a five-band operator, and the linear systems of an implicit step.

band[i, k] is the weight of F[j] − F[i] in ∂F[i]/∂t, for the same four neighbours j as in a stencil.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, fast_kernel

from .profile import Profile, neighbour


@fast_kernel
def add_transport(
    profile: Profile,
    inner: NDArray[np.bool_],
    stencils: Array,
    velocity: Array,
    diffusion: float,
    band: Array,
    rate: Array,
) -> None:
    """Fill `band` with −v ∂/∂X + D ∂²/∂X², and add its action on F to `rate`. Outer edges get no rate."""
    for i in range(rate.size):
        if not inner[i]:
            rate[i] = 0.0
            continue
        # Central differences do not damp a zigzag. Where diffusion cannot either, lean upwind.
        width = (profile.edges[i + 1] - profile.edges[i - 1]) / 2
        sweep = abs(velocity[i]) * width
        damping = (
            width * width / 24 * sweep * sweep * sweep / (sweep * sweep + 16 * diffusion * diffusion + 1e-300)
        )
        for k in range(4):
            weight = (
                diffusion * stencils[i, k, 1] - velocity[i] * stencils[i, k, 0] - damping * stencils[i, k, 2]
            )
            band[i, k] = weight
            rate[i] += weight * (profile.below[i + neighbour(k)] - profile.below[i])


def band_solver(band: Array, scale: float) -> Callable[[Array], None]:
    """Applies (1 − scale·band)⁻¹ in place, to what follows the order parameters in a state.

    It is written out because that was measured to be several times faster than SciPy's banded solver.
    """
    factors = np.empty((len(band), 5))
    _factorise(band, scale, factors)
    return lambda vector: _substitute(factors, vector[2:])


@fast_kernel
def _factorise(band: Array, scale: float, factors: Array) -> None:
    """LU without pivoting. A row holds two multipliers, the inverse pivot and two entries of U."""
    pivot1 = pivot2 = near1 = near2 = far1 = far2 = 0.0  # of the rows one and two above
    for i in range(band.shape[0]):
        second = -scale * band[i, 0] * pivot2
        first = (-scale * band[i, 1] - second * near2) * pivot1
        diagonal = 1.0 + scale * (band[i, 0] + band[i, 1] + band[i, 2] + band[i, 3])
        pivot = 1.0 / (diagonal - second * far2 - first * near1)
        near, far = -scale * band[i, 2] - first * far1, -scale * band[i, 3]
        factors[i, 0], factors[i, 1] = second, first
        factors[i, 2], factors[i, 3], factors[i, 4] = pivot, near, far
        pivot2, near2, far2, pivot1, near1, far1 = pivot1, near1, far1, pivot, near, far


@fast_kernel
def _substitute(factors: Array, vector: Array) -> None:
    previous = before = 0.0
    for i in range(vector.size):
        previous, before = vector[i] - factors[i, 0] * before - factors[i, 1] * previous, previous
        vector[i] = previous
    previous = before = 0.0
    for i in range(vector.size - 1, -1, -1):
        rest = vector[i] - factors[i, 4] * before - factors[i, 3] * previous
        previous, before = rest * factors[i, 2], previous
        vector[i] = previous
