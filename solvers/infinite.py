"""An infinite training set: x is Gaussian about Ry, the paper's (17), and the laws (11) close."""

from dataclasses import replace
from functools import partial

import numpy as np

from dynrep.theory import Array, Estimate, Model, Request, Teacher

from .shared.averages import fresh_averages
from .shared.budget import CALL, Budget, averaging_work, schedule_refusal
from .shared.ode import march
from .shared.order_parameters import MOST_SIGNAL, Averages, Drift, Order, drift_of
from .shared.refinement import EXACT_TOL, refined, unchecked
from .shared.snapshots import field_nodes, normal_snapshot

_PANELS = 12
"""About how many `fresh_averages` takes over the teacher's field."""


def refusal(model: Model, request: Request) -> str | None:
    return schedule_refusal(model, request) if np.isinf(model.alpha) else "it needs alpha = inf"


def run(model: Model, request: Request) -> Estimate:
    estimate = refined(partial(_at_level, model, request, Budget()), min(request.tol, EXACT_TOL), finest=3)
    floor = 1 / (np.pi * MOST_SIGNAL)  # J is held this far from the teacher, at every level alike
    return replace(estimate, Eg_err=estimate.Eg_err + floor, Et_err=estimate.Et_err + floor)


def _at_level(model: Model, request: Request, budget: Budget, level: int) -> Estimate:
    panel_nodes = (7, 9, 14, 24)[level]
    branches = (1 if model.rule.odd else 2) * (2 if model.teacher.output_noise else 1)
    work = branches * (CALL + _PANELS * panel_nodes * averaging_work(model.rule, panel_nodes)) + CALL

    def rates(eta: float, order: Order, nothing: Array) -> tuple[Drift, Array]:
        budget.left -= work
        R, Delta = order.signal * order.spread, order.spread**2
        W, d, Z = fresh_averages(model.rule, model.rule, model.teacher, R, Delta, panel_nodes)
        averages = Averages(ug=d / Delta, yg=W / order.spread, phi_g=d / Delta, gg=Z / Delta)  # φ = u
        return drift_of(model, order, averages, eta), nothing

    path = march(model, request, rates, np.zeros(0), 1e-7 * 0.04**level, budget)
    length, (cosine, sine_squared) = path.length(), path.direction()
    R, Delta = length * cosine, length**2 * sine_squared
    snapshots = []
    if request.fields:
        nodes = field_nodes(model, R, Delta)
        snapshots = [
            normal_snapshot(nodes, r * nodes.y, sd + 0 * nodes.y) for r, sd in zip(R, Delta**0.5, strict=True)
        ]
    Eg, Et = (teacher.fresh_error(cosine, sine_squared) for teacher in (Teacher(0, 0), model.teacher))
    return unchecked(length**2, R, Eg, Et, snapshots=snapshots, **path.extras())
