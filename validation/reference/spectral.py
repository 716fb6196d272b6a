"""Batch learning with the linear rule in closed form, as an average over the Marchenko–Pastur law."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from dynrep.theory import Array, panels


def batch_linear(
    alpha: float, eta: float, gamma: float, signal: float, times: ArrayLike
) -> tuple[Array, Array]:
    """Q and R at finite times, from Q₀ = 1 and R₀ = 0. `signal` is ⟨y sgn z⟩."""
    # In the angle, the law's square-root edges are smooth. The panels crowd toward the lowest eigenvalue.
    angle, weight = panels(np.pi * np.linspace(0, 1, 25) ** 3, 12)
    eigenvalue = (1 - alpha**-0.5) ** 2 + 4 * np.sin(angle / 2) ** 2 / alpha**0.5
    weight = weight * 2 * np.sin(angle) ** 2 / (np.pi * eigenvalue)
    eigenvalue, weight = np.append(eigenvalue, 0.0), np.append(weight, max(0.0, 1 - alpha))

    elapsed = eta * np.asarray(times, float)[:, None]
    kept = np.exp(-(eigenvalue + gamma) * elapsed)
    gain = elapsed * exprel(-(eigenvalue + gamma) * elapsed)
    Q = kept**2 + (signal * eigenvalue * gain) ** 2 + (1 - signal**2) * eigenvalue * gain**2 / alpha
    return Q @ weight, signal * (eigenvalue * gain) @ weight
