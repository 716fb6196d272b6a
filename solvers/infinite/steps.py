"""Batch steps of finite size at α = ∞, where any share of the examples gives the mean force exactly."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, ComputationError, Estimate, Request, UnitModel

from ..shared.budget import Budget
from ..shared.outputs import fresh_estimate
from .forces import mean_forces

MAX_STEPS = 10_000
"""Two solutions of this length fit in the limit on work, for a rule with closed-form averages."""
_LEAST_LENGTH = 1e-140
"""Below this, Q would underflow."""


def refusal(model: UnitModel, request: Request) -> str | None:
    count = model.update.steps_by(request.times[-1:])[0]
    return (
        f"it takes at most {MAX_STEPS:,} steps, and this job has {count:,.0f}" if count > MAX_STEPS else None
    )


def at_level(model: UnitModel, request: Request, budget: Budget, level: int) -> Estimate:
    update, student, directions = model.update, model.student, model.free_directions
    h, counts, progress = float(update.step or 0), update.steps_by(request.times), next(budget.reports)
    # The coordinates of J and its velocity: along the free directions, and in the plane that the rest spans.
    J = np.array([*student.R0[0] @ directions, student.delta0**0.5, 0.0])
    velocity, b, b_velocity = np.zeros_like(J), student.b0, 0.0
    states, diverged_at = [(*J, b)], None
    with np.errstate(all="ignore"):  # a rule that overflows ends the solution as diverged
        for step in range(int(counts[-1])):
            R, Delta, t = J[:-2], J[-2:] @ J[-2:], step * h
            eta = update.rate(t, J @ J, directions[0] @ R)
            W, d, _, G, _ = mean_forces(model, budget, level, t, R, Delta, b)
            force = np.concatenate([W, J[-2:] * (d / Delta if Delta else 0.0)]) - update.gamma * J
            velocity, b_velocity = update.momentum * velocity + force, update.momentum * b_velocity + G
            J, b = J + h * eta * velocity, b + h * eta * student.bias_eta * b_velocity
            if update.temperature and eta:  # the noise has a new direction, and the plane turns to hold it
                noise = math.sqrt(2 * update.temperature / (h * eta))
                rest = np.array([[*J[-2:], h * eta * noise], [*velocity[-2:], noise]])
                J[-2:], velocity[-2:] = np.linalg.qr(rest.T).R.T
            if update.spherical:
                J *= student.q0**0.5 / np.linalg.norm(J)
            if not J @ J + b * b <= Q_LIMIT:
                diverged_at = t + h
                break
            if 0 < np.abs(J).max() < _LEAST_LENGTH:
                raise ComputationError(f"Q leaves the range of floats at t = {t + h:.4g}; stop earlier")
            states.append((*J, b))
            budget.check(step / counts[-1])
            progress(step / counts[-1])
    reached = np.array(states)[counts[counts < len(states)].astype(int)]
    length = np.linalg.norm(reached[:, :-1], axis=1)
    unit = reached[:, :-1] / np.where(length > 0, length, 1.0)[:, None]
    cosine, sine_squared = unit[:, :-2] @ directions.T, (unit[:, -2:] ** 2).sum(axis=1)
    summary = {"details": {"steps": len(states) - 1}, "diverged_at": diverged_at}
    return fresh_estimate(
        model, length, cosine, sine_squared, request.fields, reached[:, -1], level, **summary
    )
