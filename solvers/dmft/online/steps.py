"""The time scheme that both on-line schemes use.

Each presentation acts at the nearest time of the grid, which makes the scheme second order. Those in the half
step before a time are needed to reach it, so they first act provisionally from the time before, and are then
redone. This is the N → ∞ limit of an algorithm that could be run, so all covariances stay positive.
"""

import numpy as np
from scipy.special import zeta

from dynrep.theory import Array, Model

from ..scheme import LEAST_RATE, forces_jump

REDONE_WEIGHT = 1 + 2 * float(zeta(-0.5))
"""Et mixes the fields after and before the redoing in this proportion.

Where G breaks at x = 0, a presentation's effect on Et fades as a√age, and the trapezoid rule misses the
integral over ages by ζ(−½)·a·dt^1.5. The provisional kick, whose age is dt, measures a√dt with weight ½.
"""


def step_order(model: Model) -> float:
    """Where G jumps, diffusion within a step changes a share √dt of the kicks."""
    return 1.5 if forces_jump(model) else 2.0


def rates_and_clocks(model: Model, times: Array, epochs: Array) -> tuple[Array, Array]:
    """For each step, and an empty one after the last: a kick's size in units of G, and ∫η dt."""
    clock = np.maximum(np.diff(model.update.schedule.integral(times)), 0)
    presented = model.alpha * np.diff(epochs)
    rates = np.divide(clock, presented, out=np.zeros(len(clock)), where=presented > 0)
    rates[rates < LEAST_RATE] = 0.0
    return np.append(rates, 0.0), np.append(clock, 0.0)
