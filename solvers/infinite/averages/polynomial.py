"""The four-field averages for polynomial units, which are exact by Wick's theorem."""

import math

import numpy as np
from numpy.polynomial import polynomial

from dynrep.theory import Array, hermite

_ROUNDING = 1e-14


def polynomial_quartets(C: Array, mean: Array, form: Array, coefficients: Array, out: Array) -> None:
    """out[i, j] = ⟨g′_i g′_j Σ form[c, d] g_c g_d⟩, for fields with this covariance and mean.

    Gauss's rule over x_i and x_j is exact. Given those two, Wick's theorem pairs the rest:
    ⟨g_c g_d⟩ = Σ_k C_cdᵏ ⟨g_c⁽ᵏ⁾⟩⟨g_d⁽ᵏ⁾⟩/k!, with the conditional covariance.
    """
    degree = len(coefficients) - 1
    derivatives = [polynomial.polyder(coefficients, k) for k in range(degree + 1)]
    u, chance = hermite(2 * degree)
    normals, weight = np.array(np.meshgrid(u, u)).reshape(2, -1), np.outer(chance, chance).ravel()
    for i in range(len(out)):
        j = np.arange(i + 1)
        first = C[i] * _inverse_root(C[i, i], 0.0)
        rest = C - np.outer(first, first)
        second = rest[j] * _inverse_root(rest[j, j], C[j, j])[:, None]
        rest = rest - second[:, :, None] * second[:, None]  # [j, c, d]
        centres = (mean[:, None] + np.outer(first, normals[0])) + second[..., None] * normals[1]
        values = [polynomial.polyval(centres, derivative) for derivative in derivatives]
        half = rest.diagonal(0, 1, 2)[..., None] / 2
        total, power = 0.0, form
        for k in range(degree + 1):
            means = sum(value * (half**m / math.factorial(m)) for m, value in enumerate(values[k::2]))
            total, power = total + (means * (power @ means)).sum(axis=1), power * rest / (k + 1)
        out[i, j] = out[j, i] = (values[1][j, i] * values[1][j, j] * total) @ weight


def _inverse_root(variance: Array, size: Array | float) -> Array:
    """0 for a variance that is the rounding of one of this `size`."""
    real = variance > _ROUNDING * size
    return np.asarray(real / np.sqrt(np.where(real, variance, 1.0)))
