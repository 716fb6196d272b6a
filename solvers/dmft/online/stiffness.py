"""Steps that are stable for large eigenvalues, and still give the weights their true noise.

A level of eigenvalue λ relaxes by z = λκ∫η dt in a step, where κ = ⟨−∂G/∂x⟩. An explicit step needs z < 1.
So each level gets an inertia m ∝ z, as in a linearly implicit method:

    (1 + m) Δw = λu + m × (the last Δw) + noise

That is of second order, and stable for z < 1 + 2m. It also damps the kicks' noise too much. The stationary
variance of this recursion is right if the noise's variance grows by the factor
1 + (z/2)(2m − z)/(1 + 2m − z/2), and independent normals make up the difference.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import LANES, Array, Model, subroutine

from ..sensitivity import Sensitivity

_INERTIA = (1 + 0.5**0.5) / 2
"""m/z. The factor is then stationary in z for large z, so that the pilot's error in κ hardly matters."""

_MARGIN = 1.5  # the most that any z may exceed m by; 2 is the limit
_MOST_STRETCH = 2.5  # the last Δw is not extrapolated further, since it is noisy
_FEWEST_PRESENTED = 8  # blocks in a step; with fewer, z fluctuates past its limit


class Curvature(NamedTuple):
    """At some of the pilot's times, with any feedback of the rate."""

    times: Array
    kappa: Array  # [time, unit, unit]
    inertia: Array  # [time]: m over λ∫η dt


class Damping(NamedTuple):
    inertia: Array  # [step, level]: m
    carry: Array  # [step, level]: the factor on the last Δw
    makeup: Array  # [step, level, unit, unit]: the root of what the factor adds to 1
    white: Array  # [step, level]: the share of the presentations' noise that the order leaves


def curvature_of(found: Sensitivity, fields: Array, mass: Array) -> tuple[Array, float]:
    """κ and the inertia. The loss may be steeper along the teachers and the J_i, which have these fields."""
    steepness = np.abs(found.slopes).sum(axis=1).max(axis=0)
    if not (np.isfinite(fields).all() and 0 < mass @ steepness < np.inf):
        return np.zeros(found.slopes.shape[:2]), 0.0
    axes = np.linalg.qr((fields * np.sqrt(mass)).T)[0]
    steeper = np.linalg.norm(axes.T * (steepness / (mass @ steepness)) @ axes, 2)
    kappa = found.slopes @ mass
    return (kappa + kappa.T) / 2, found.slope * max(_INERTIA, float(steeper) / _MARGIN)


def damping_of(
    model: Model,
    curvature: Curvature | None,
    levels: Array,
    times: Array,
    clocks: Array,
    epochs: Array,
    last: float = 0.0,
) -> Damping:
    """For steps that start at these times, and span so many epochs. `last` is the clock of the one before.

    Without a curvature, the steps are explicit.
    """
    if curvature is None:
        m, carry, white = np.zeros((3, len(times), len(levels)))
        return Damping(m, carry, np.zeros((*m.shape, 0, 0)), white)
    kappa, inertia = (
        np.apply_along_axis(lambda values: np.interp(times, curvature.times, values), 0, each)
        for each in curvature[1:]
    )
    reach, before = np.outer(clocks, levels[:, 1]), np.append(last, clocks[:-1])
    m = np.outer(inertia * np.maximum(clocks, before), levels[:, 1])  # a step also redoes half of the last
    stretch = np.divide(clocks, before, out=np.zeros(len(clocks)), where=before > 0)
    rates, axes = np.linalg.eigh(kappa)
    twice = 2 * m[..., None]
    z = np.clip(reach[..., None] * rates[:, None], 0, twice)
    extra = z / 2 * (twice - z) / (1 + twice - z / 2)
    makeup = np.einsum("sia,sla,sja->slij", axes, np.sqrt(extra), axes)
    white = _white_share(model.update.order, z[..., -1] / np.maximum(epochs, 1e-100)[:, None])
    return Damping(m, m * np.minimum(stretch, _MOST_STRETCH)[:, None], np.ascontiguousarray(makeup), white)


def fewest_stable(epochs: Array) -> float:
    """Examples, for steps of so many epochs whose moments do not average over the presentations."""
    return LANES * _FEWEST_PRESENTED / max(float(np.median(epochs)), 1e-300)


def _white_share(order: str, relaxed: Array) -> Array:
    """An epoch's kicks add up to no noise, which a level that relaxes by so much in an epoch feels."""
    s = np.maximum(relaxed, 1e-3)
    if order == "cyclic":
        return np.asarray(1 / np.tanh(s / 2) - 2 / s)
    return np.asarray(1 + np.expm1(-s) / s if order == "shuffled" else np.ones_like(s))


@subroutine
def own_gain(levels: Array, damping: Damping, k: int) -> float:
    """The share of a kick that reaches the example's own field within step k."""
    gain = 1.0
    for level in range(len(levels)):
        inertia = damping.inertia[k, level]
        gain -= levels[level, 0] * levels[level, 1] * inertia / (1 + inertia)
    return gain
