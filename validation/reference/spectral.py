"""Least squares by batch learning in closed form, as an average over the Marchenko–Pastur law."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from dynrep.theory import Array, panels


def least_squares(
    alpha: float,
    eta: float,
    gamma: float,
    signal: float,
    noise: float,
    times: ArrayLike,
    step: float | None = None,
) -> dict[str, Array]:
    """Q, R and the training error ½(x − z)² under the rule z − x, from Q₀ = 1 and R₀ = 0.

    The target z is `signal` × y plus an uncorrelated part of variance `noise`. With γ > 0 a time may be inf.
    """
    # In the angle, the law's square-root edges are smooth. The panels crowd toward the lowest eigenvalue.
    angle, weight = panels(np.pi * np.linspace(0, 1, 25) ** 3, 12)
    eigenvalue = (1 - alpha**-0.5) ** 2 + 4 * np.sin(angle / 2) ** 2 / alpha**0.5
    weight = weight * 2 * np.sin(angle) ** 2 / (np.pi * eigenvalue)
    eigenvalue, weight = np.append(eigenvalue, 0.0), np.append(weight, max(0.0, 1 - alpha))

    # Along each eigenvector, J = kept × its start + gain × the mean of ξz, whose mean square is `pull`.
    kept, gain = np.stack([_response(eigenvalue + gamma, eta, t, step) for t in np.ravel(times)], axis=1)
    pull = (signal * eigenvalue) ** 2 + noise * eigenvalue / alpha
    Q = kept**2 + gain**2 * pull
    Et = (signal**2 + noise + (eigenvalue * Q - 2 * gain * pull) @ weight) / 2
    return {"Q": Q @ weight, "R": signal * (eigenvalue * gain) @ weight, "Et": Et}


def batch_linear(
    alpha: float, eta: float, gamma: float, signal: float, times: ArrayLike
) -> tuple[Array, Array]:
    """Q and R for the linear rule, whose target is sgn z. `signal` is ⟨y sgn z⟩."""
    values = least_squares(alpha, eta, gamma, signal, 1 - signal**2, times)
    return values["Q"], values["R"]


def _response(curvature: Array, eta: float, t: float, step: float | None) -> Array:
    if math.isinf(t):
        return np.array([0 * curvature, 1 / curvature])
    if step is None:
        return np.array([np.exp(-curvature * eta * t), eta * t * exprel(-curvature * eta * t)])
    powers = (1 - step * eta * curvature) ** np.arange(round(t / step) + 1)[:, None]
    return np.array([powers[-1], step * eta * powers[:-1].sum(axis=0)])
