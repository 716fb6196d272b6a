"""The mean forces on one unit, by quadrature, with the symmetries of the start kept exactly."""

from dataclasses import dataclass

import numpy as np

from dynrep.theory import Array, OrderParameters, UnitModel

from ...shared.averages import FreshAverages, fresh_averages
from ...shared.budget import CALL, Budget, averaging_work

_UNRESOLVED = 1e-8
"""A smaller ⟨yG⟩/√⟨G²⟩ is the quadrature's error. It must not push R off 0, which may be a fixed point."""


def mean_forces(
    model: UnitModel, budget: Budget, level: int, t: float, R: Array, Delta: float, b: float
) -> FreshAverages:
    """R and the result's W are along the model's `free_directions`."""
    directions, order = model.free_directions, model.teacher.orders[level]
    overlaps = directions @ R
    rule = model.rule.at(t, float(Delta + R @ R), overlaps[0]) if model.rule.stateful else model.rule
    W, d, Z, G, nodes = fresh_averages(rule, model, overlaps, Delta, b, order)
    even = None if rule.averages_formula else rule.even_nodes(Delta**0.5, nodes, order)
    budget.left -= 3 * CALL + nodes * (len(even[0]) / 3 if even else averaging_work(rule, order))
    if model.extras and not R.any() and np.abs(W).max() <= _UNRESOLVED * Z**0.5:
        W = 0 * W
    return FreshAverages(W @ directions, d, Z, 0.0 if model.threshold_stays_zero else G, nodes)


@dataclass(frozen=True)
class OneUnit:
    """`mean_forces` as `Averages`."""

    model: UnitModel
    budget: Budget
    level: int

    def __call__(self, t: float, state: OrderParameters, rough: bool = False) -> Array:
        model, Delta, directions = self.model, max(float(state.Delta[0, 0]), 0.0), self.model.free_directions
        level = 0 if rough else min(self.level, len(model.teacher.orders) - 1)
        W, d, Z, G, _ = mean_forces(
            model, self.budget, level, t, state.R[0] @ directions, Delta, float(state.b[0])
        )
        return np.array([[*directions @ W, d / Delta if Delta else 0.0, Z, 0.0, G]])
