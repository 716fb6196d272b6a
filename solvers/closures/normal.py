"""Times at which no closure is needed: before any learning, and at J = 0."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Estimate, Model, Nodes, generalisation_error

from ..normal_fields import normal_snapshot


def with_normal_fields(
    estimate: Estimate, when: NDArray[np.bool_], Q: Array, R: Array, model: Model, nodes: Nodes
) -> Estimate:
    """`estimate`, with a student that knows nothing of the training set at the output times `when`."""
    Delta = np.maximum(Q - R**2, 0.0)

    def merged(exact: Array | float, computed: Array) -> Array:
        return np.where(when, exact, computed)

    return replace(
        estimate,
        Q=merged(Q, estimate.Q),
        R=merged(R, estimate.R),
        Eg=merged(generalisation_error(Q, R), estimate.Eg),
        Et=merged(model.teacher.fresh_error(R, Delta), estimate.Et),
        q=None
        if estimate.q is None
        else merged(np.divide(R**2, Q, out=np.ones(Q.size), where=Q > 0), estimate.q),
        snapshots=[
            normal_snapshot(nodes, R[k] * nodes.y, np.full(nodes.y.size, np.sqrt(Delta[k])))
            if when[k]
            else snapshot
            for k, snapshot in enumerate(estimate.snapshots)
        ],
    )
