"""The weight's process in on-line learning. It is linear, so its moments need no sampling."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, fast_kernel, subroutine

from ...scheme import State
from ..stiffness import Damping


class Weights(NamedTuple):
    """In each level, j_k = Σ_a responses[k, a] source_a, for the sources j_0, u_0, u_1, …

    The variance that a level adds to the fields is that of its j, times its share and its eigenvalue.
    """

    R: Array  # [step, teacher field]
    b: Array
    C: Array  # lower triangle
    response: Array  # over all levels; K_kl is response[k, l + 1]
    sources: Array  # the covariance of the u, as a lower triangle; in a level it is λ times this
    feedback: Array  # Γ_kl for the current k
    levels: Array  # [level, 3]: share, eigenvalue and teacher's share
    responses: Array  # [level, step, source]
    own: Array  # [level, source]: independent variance, from the start and from noise
    along: Array  # [level, step, teacher field]: R, as if the teacher had only this level
    scratch: Array


def start_weights(start: State, levels: Array, nodes: int) -> Weights:
    size, count = nodes + 1, len(levels)
    (b, feedback, scratch), (C, sources) = np.zeros((3, size)), np.zeros((2, size, size))
    responses, own, along = (
        np.zeros((count, size, size)),
        np.zeros((count, size)),
        np.zeros((count, size, start.R.shape[1])),
    )
    R, response = np.zeros(along.shape[1:]), responses[0] if count == 1 else np.zeros((size, size))
    R[0] = along[:, 0] = start.R[0]
    own[:, 0] = C[0, 0] = start.Delta[0, 0]
    b[0], response[0, 0], responses[:, 0, 0] = start.b[0], 1, 1
    return Weights(R, b, C, response, sources, feedback, levels, responses, own, along, scratch)


@subroutine
def advance_weights(weights: Weights, k: int, projector: Array, decay: float, damping: Damping) -> None:
    """j_{k+1} = decay·(j_k + λu_k + λ Σ_l Γ_kl j_l) but for the damping, and row k + 1 of R and C.

    That row of R holds the pull until then, of which `projector` takes what the symmetries allow.
    """
    R, C, levels, along = weights.R, weights.C, weights.levels, weights.along
    for level in range(len(levels)):
        _advance_level(weights, level, k, projector, decay, damping)
        _add_covariances(weights, level, k + 1)
    for field in range(len(projector)):
        R[k + 1, field] = 0.0
        for level in range(len(levels)):
            R[k + 1, field] += levels[level, 2] * along[level, k + 1, field]
    for level in range(len(levels) if len(levels) > 1 else 0):
        for past in range(k + 2):
            weights.response[k + 1, past] += (
                levels[level, 0] * levels[level, 1] * weights.responses[level, k + 1, past]
            )
            for field in range(
                len(projector)
            ):  # levels that learn the teacher unequally make J differ from it
                late, early = (
                    along[level, k + 1, field] - R[k + 1, field],
                    along[level, past, field] - R[past, field],
                )
                C[k + 1, past] += levels[level, 2] * late * early
    for past in range(k + 1):
        weights.feedback[past] = 0
    C[k + 1, k + 1] = max(C[k + 1, k + 1], 0.0)


@subroutine
def _advance_level(
    weights: Weights, level: int, k: int, projector: Array, decay: float, damping: Damping
) -> None:
    R, feedback, response, along = weights.R, weights.feedback, weights.responses[level], weights.along[level]
    mobility, before = 1 / (1 + damping.inertia[k, level]), max(k - 1, 0)
    gain, carry = mobility * decay * weights.levels[level, 1], mobility * damping.carry[k, level]
    kept, latest = 1 + mobility * (decay - 1) + carry, response[k + 1]
    for field in range(len(projector)):
        pull = 0.0
        for other in range(len(projector)):
            pull += projector[field, other] * R[k + 1, other]
        for past in range(k + 1 if len(weights.levels) > 1 else 0):
            pull += feedback[past] * (along[past, field] - R[past, field])
        along[k + 1, field] = kept * along[k, field] - carry * along[before, field] + gain * pull
    for past in range(k + 1):
        share, row = gain * feedback[past] + kept * (past == k) - carry * (past == before), response[past]
        for source in range(past + 1):
            latest[source] += share * row[source]
    latest[k + 1] = mobility * decay


@subroutine
def _add_covariances(weights: Weights, level: int, k: int) -> None:
    """Add one level's part to row k of C."""
    response, overlap, own = weights.responses[level], weights.scratch, weights.own[level]
    share, eigenvalue, latest = weights.levels[level, 0], weights.levels[level, 1], response[k]
    for source in range(k + 1):  # overlap = the sources' covariance @ latest, from one triangle
        row, part, total = weights.sources[source], eigenvalue * latest[source], 0.0
        for other in range(source):
            total += row[other] * latest[other]
            overlap[other] += part * row[other]
        overlap[source] = eigenvalue * total + part * row[source] + own[source] * latest[source]
    for past in range(k + 1):
        row, total = response[past], 0.0
        for source in range(past + 1):
            total += row[source] * overlap[source]
        weights.C[k, past] += share * eigenvalue * total


@fast_kernel
def squared_length(weights: Weights, k: int) -> float:
    """Q_k."""
    total = weights.C[k, k]
    for overlap in weights.R[k]:
        total += overlap * overlap
    return float(total)


@subroutine
def rescale(weights: Weights, k: int, factor: float) -> None:
    """Multiply J_k, the latest one. There is only one level."""
    for field in range(weights.R.shape[1]):
        weights.R[k, field] *= factor
        weights.along[0, k, field] *= factor
    for past in range(k + 1):
        weights.response[k, past] *= factor
        weights.C[k, past] *= factor
    weights.C[k, k] *= factor
