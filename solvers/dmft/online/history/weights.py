"""The weight's process in on-line learning. It is linear, so its moments need no sampling."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, fast_kernel, subroutine

from ...scheme import State


class Weights(NamedTuple):
    """j_k = Σ_a response[k, a] source_a, for the sources j_0, u_0, u_1, …"""

    R: Array  # [step, teacher field]
    b: Array
    C: Array  # lower triangle
    response: Array  # K_kl is response[k, l + 1]
    sources: Array  # their covariance, lower triangle
    feedback: Array  # Γ_kl for the current k
    scratch: Array


def start_weights(start: State, nodes: int) -> Weights:
    (b, feedback, scratch), (C, response, sources) = (
        np.zeros((3, nodes + 1)),
        np.zeros((3, nodes + 1, nodes + 1)),
    )
    weights = Weights(np.zeros((nodes + 1, start.R.shape[1])), b, C, response, sources, feedback, scratch)
    weights.R[0], weights.b[0] = start.R[0], start.b[0]
    weights.response[0, 0] = 1
    weights.sources[0, 0] = weights.C[0, 0] = start.Delta[0, 0]
    return weights


@subroutine
def advance_weights(weights: Weights, k: int, projector: Array, decay: float) -> None:
    """j_{k+1} = decay·(j_k + u_k + Σ_l Γ_kl j_l), R_{k+1} = decay·(R_k + pull), and row k + 1 of C.

    Row k + 1 of R holds the pull until then, of which `projector` takes what the symmetries allow.
    """
    R, _, C, response, sources, feedback, overlap = weights
    for field in range(len(projector)):
        overlap[field] = R[k + 1, field]
    for field in range(len(projector)):
        R[k + 1, field] = decay * R[k, field]
        for other in range(len(projector)):
            R[k + 1, field] += decay * projector[field, other] * overlap[other]
    latest = response[k + 1]
    feedback[k] += 1
    for past in range(k + 1):
        share, row = decay * feedback[past], response[past]
        feedback[past] = 0
        for source in range(past + 1):
            latest[source] += share * row[source]
    latest[k + 1] = decay

    for source in range(k + 2):  # overlap = sources @ latest, from one triangle
        row, share, total = sources[source], latest[source], 0.0
        for other in range(source):
            total += row[other] * latest[other]
            overlap[other] += share * row[other]
        overlap[source] = total + share * row[source]
    for past in range(k + 2):
        row, total = response[past], 0.0
        for source in range(past + 1):
            total += row[source] * overlap[source]
        C[k + 1, past] = total
    C[k + 1, k + 1] = max(C[k + 1, k + 1], 0.0)


@fast_kernel
def squared_length(weights: Weights, k: int) -> float:
    """Q_k."""
    total = weights.C[k, k]
    for overlap in weights.R[k]:
        total += overlap * overlap
    return float(total)


@subroutine
def rescale(weights: Weights, k: int, factor: float) -> None:
    """Multiply J_k, the latest one."""
    for field in range(weights.R.shape[1]):
        weights.R[k, field] *= factor
    for past in range(k + 1):
        weights.response[k, past] *= factor
        weights.C[k, past] *= factor
    weights.C[k, k] *= factor
