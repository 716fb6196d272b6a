"""The averages for units c·erf(sx/√2) without biases, in closed form (Saad and Solla, Phys. Rev. E 52, 4225).

A slope g′(x_i) is a Gaussian, so weighting by it leaves the fields normal, with the covariance
C − C_i C_iᵀ/(1 + C_ii). Their averages of three and four fields are then those of two: arcsines.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from dynrep.theory import Array, fast_kernel, inlined

_SERIES = tuple(
    Chebyshev.interpolate(lambda s: np.arcsin(s**0.5) / s**0.5, 12, [0, 0.25])
    .convert(kind=Polynomial)
    .coef[::-1]
)
"""arcsin(x)/x as a polynomial in x² ≤ ¼, from the highest power down. It is right to rounding."""


@inlined
def _arcsin(x: float) -> float:
    """In vector instructions, which the library's is not. It holds nearly all the work of a wide network."""
    size = min(abs(x), 1.0)
    near = size <= 0.5
    square = size * size if near else (1 - size) / 2
    series = 0.0
    for coefficient in _SERIES:
        series = series * square + coefficient
    return math.copysign(size * series if near else math.pi / 2 - 2 * math.sqrt(square) * series, x)


@fast_kernel
def erf_pairs(C: Array, height: float, gain: float, pairs: Array) -> None:
    """As the functions of the module `pairs` do. Only a bias would need the fourth."""
    for i in range(pairs.shape[1]):
        own = 1 + gain**2 * C[i, i]
        for c in range(len(C)):
            shared, both = gain**2 * C[i, c], own * (1 + gain**2 * C[c, c])
            slopes = 2 / math.pi * (height * gain) ** 2 / math.sqrt(both - shared**2)
            pairs[0, i, c] = 2 / math.pi * height**2 * _arcsin(shared / math.sqrt(both))
            pairs[1, i, c] = slopes
            pairs[2, i, c] = -slopes * shared / own


@fast_kernel
def erf_quartets(C: Array, form: Array, height: float, gain: float, work: Array, out: Array) -> None:
    """out[i, j] = ⟨g′_i g′_j Σ form[c, d] g_c g_d⟩. `work` is [3, field]."""
    count, square = len(C), gain * gain
    first, second, scale = work[0], work[1], work[2]
    for i in range(len(out)):
        own = 1 + square * C[i, i]
        for c in range(count):
            first[c] = square * C[i, c] / math.sqrt(own)
        for j in range(i + 1):
            other = 1 + square * C[j, j] - first[j] ** 2
            for c in range(count):
                second[c] = (square * C[j, c] - first[j] * first[c]) / math.sqrt(other)
                scale[c] = 1 / math.sqrt(1 + square * C[c, c] - first[c] ** 2 - second[c] ** 2)
            total = 0.0
            for c in range(count):
                row, weights, along, across, own_scale = C[c], form[c], first[c], second[c], scale[c]
                for d in range(c):
                    shared = square * row[d] - along * first[d] - across * second[d]
                    total += 2 * weights[d] * _arcsin(shared * own_scale * scale[d])
            for c in range(count):
                total += form[c, c] * _arcsin(1 - scale[c] ** 2)
            out[i, j] = out[j, i] = (2 / math.pi * height**2) ** 2 * square * total / math.sqrt(own * other)
