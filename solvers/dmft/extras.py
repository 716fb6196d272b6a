"""The field distributions and the two-time functions of an ensemble.

Both take the watched node of each output time, and the decay ln(|J solved|/|J|) that was left out of the run.
"""

import numpy as np

from dynrep.theory import Array, Snapshot, TwoTime, in_parallel

from .batch import batch_response
from .endings import NO_NODE
from .ensemble import Ensemble
from .replica import Indices, Job

_PROBED_REPLICAS = 4


def snapshots(ensemble: Ensemble, nodes: Indices, shrinkage: Array) -> list[Snapshot]:
    rule = ensemble.plan.model.rule
    kept = [replica.examples for replica in ensemble.fine if replica.examples]
    y, z = np.concatenate([each.y for each in kept]), np.concatenate([each.z for each in kept])
    breakpoints = rule.breakpoints(z)

    def snapshot(node: int, scale: float) -> Snapshot:
        x = np.zeros(len(y)) if node == NO_NODE else scale * np.concatenate([each.x[node] for each in kept])
        return Snapshot.from_samples(x, y, z, breakpoints=breakpoints, mirrored=rule.odd)

    return [snapshot(node, scale) for node, scale in zip(nodes, np.exp(-shrinkage), strict=True)]


def two_time(ensemble: Ensemble, nodes: Indices, shrinkage: Array, Q: Array) -> TwoTime:
    """C(t, t′) = J(t)·J(t′), and the response K(t, t′) of J(t) to a small push at t′ ≤ t."""
    correlations = [replica.C for replica in ensemble.fine if replica.C is not None]
    responses = [replica.K for replica in ensemble.fine if replica.K is not None] or _probed(ensemble)
    size = min(len(matrix) for matrix in [*correlations, *responses])
    rows = np.where((nodes == NO_NODE) | (nodes >= size), size, nodes)  # a row of zeros
    C, K = (
        np.pad(np.mean([matrix[:size, :size] for matrix in matrices], axis=0), (0, 1))[np.ix_(rows, rows)]
        for matrices in (correlations, responses)
    )
    lengths = np.sqrt(np.diag(C))
    scale = np.divide(np.sqrt(Q), lengths, out=np.zeros(len(Q)), where=lengths > 0)
    decay = np.exp(np.minimum(shrinkage - shrinkage[:, None], 0))
    return TwoTime(scale[:, None] * C * scale, np.tril(K * decay, -1) + np.eye(len(Q)))


def _probed(ensemble: Ensemble) -> list[Array]:
    plan, request, grid = ensemble.plan, ensemble.request, ensemble.grid
    job = Job(grid.fine, 2 * grid.watched, ensemble.samples)
    return in_parallel(
        lambda index, report: batch_response(
            plan.model, plan.opening, job, (request.seed, 1 + index), report
        ),
        range(_PROBED_REPLICAS),
        ensemble.threads,
        lambda _: request.progress(1.0),
    )
