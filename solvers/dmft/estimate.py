"""From replicas on two grids to the curves and their errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array

from .grid import Grid
from .replica import Indices, Replica

LOG_Q, EG, ET = range(3)
SMALLEST_Q = 1e-300
_STANDARD_ERRORS = 3
_NEIGHBOURHOOD = 6  # coarse steps


class Summary(NamedTuple):
    """Each array is [quantity, time], for ln Q, Eg and Et."""

    value: Array
    sampling: Array  # three standard errors
    step: Array
    sample_size: Array

    @property
    def error(self) -> Array:
        return self.sampling + self.step + self.sample_size


def observe(replica: Replica, nodes: Indices) -> Array:
    """ln Q, Eg and Et at the watched `nodes` that the replica reached."""
    nodes = nodes[: len(replica.Et)]
    R, Delta = replica.R[nodes], replica.Delta[nodes]
    Q = Delta + R**2
    Eg = np.where(Q > 0, np.arctan2(np.sqrt(Delta), R) / np.pi, 0.5)
    return np.array([np.log(np.maximum(Q, SMALLEST_Q)), Eg, replica.Et])


def overlap(Q: Array, Q_err: Array, Eg: Array, Eg_err: Array) -> tuple[Array, Array]:
    """R = √Q cos(πEg), and its error."""
    size, cosine = np.sqrt(Q), np.sin(np.pi * (0.5 - Eg))
    turn = np.pi * Eg_err * (np.sin(np.pi * Eg) + Eg_err)
    return size * cosine, np.abs(cosine) * (np.sqrt(Q + Q_err) - size) + size * turn


def summarise(grid: Grid, fine: Sequence[Replica], coarse: Sequence[Replica], order: float) -> Summary:
    """Extrapolate to a vanishing step, at the outputs that every replica reached.

    The first fine replicas share their random numbers with the coarse ones. Richardson's correction assumes
    an error of the given `order` in the step, and a third of the grids' difference counts as error.
    """
    gain = 1 / (2**order - 1)
    reached = min(len(replica.Et) for replica in [*fine, *coarse])
    outputs = int(np.logical_and.accumulate(grid.stencil.max(axis=1) < reached).sum())
    values = np.array([observe(replica, 2 * grid.watched)[:, :reached] for replica in fine])
    rough = np.array([observe(replica, grid.watched)[:, :reached] for replica in coarse])
    corrections = gain * (values[: len(rough)] - rough)
    value = values.mean(axis=0) + corrections.mean(axis=0)

    paired = values[: len(rough)] - values[: len(rough)].mean(axis=0)
    shared = (paired * corrections).sum(axis=0) / (len(rough) - 1)
    variance = (values.var(axis=0, ddof=1) + 2 * np.maximum(shared, 0)) / len(values)
    variance += corrections.var(axis=0, ddof=1) / len(rough)
    # Few replicas give a rough variance, and a correction can pass through zero: lean on the neighbours.
    nodes = grid.watched[:reached]
    started = nodes > 0
    nearness = np.exp(-(((nodes - nodes[:, None]) / _NEIGHBOURHOOD) ** 2)) * started * started[:, None]
    nearness[0, 0] = 1
    variance = (variance[:, None] * nearness).sum(axis=2) / nearness.sum(axis=1)
    step = (np.abs(corrections.mean(axis=0))[:, None] * np.maximum(nearness / 2, np.eye(reached))).max(axis=2)
    step /= 3 * gain
    e_folds = _e_folds(value[LOG_Q])
    # Grids that disagree on the growth of J are not yet in the range where the step's error follows its law.
    step *= 1 + np.minimum(10 * step[LOG_Q] / (1 + e_folds), 4)
    excess = np.mean([replica.bias[:reached] for replica in fine], axis=0)
    sample_size = _sample_size_error(value, excess, e_folds) * started
    step[ET] += np.abs(np.mean([replica.unresolved[:reached] for replica in fine], axis=0))
    sample_size += _curvature_error(value, values.var(axis=0, ddof=1)) * started

    stencil = grid.stencil[:outputs]
    cubic, quadratic = (
        (value[:, stencil] * rule[:outputs]).sum(axis=2) for rule in (grid.cubic, grid.quadratic)
    )
    sampling, step, sample_size = (
        part[:, stencil[:, :2]].max(axis=2)
        for part in (_STANDARD_ERRORS * np.sqrt(variance), step, sample_size)
    )
    return Summary(cubic, sampling, step + np.abs(cubic - quadratic), sample_size)


def _curvature_error(value: Array, variance: Array) -> Array:
    """The bias from a replica's own noise, if a quantity bends on the scale of its distance from 0 or 1."""
    room = np.minimum(value, 1 - value)
    room[LOG_Q] = 1
    return np.asarray(variance / np.maximum(room, np.sqrt(variance) + 1e-300))


def _e_folds(log_Q: Array) -> Array:
    """How far ln Q has moved since its first finite value."""
    real = log_Q > np.log(SMALLEST_Q) + 1
    return np.asarray(np.abs(log_Q - log_Q[np.argmax(real)]) * real)


def _sample_size_error(value: Array, excess: Array, e_folds: Array) -> Array:
    """The effect of a relative `excess` of Δ on each quantity. Under growth or decay it compounds in Q."""
    angles = np.abs(np.sin(2 * np.pi * value[EG])), np.abs(np.sin(np.pi * value[ET]))
    return np.asarray(excess * np.array([1 + e_folds, angles[0] / (4 * np.pi), angles[1] / (4 * np.pi)]))
