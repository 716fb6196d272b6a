"""An infinite training set: x is Gaussian about Ry, the paper's (17), and the laws (11) close."""

from functools import partial

import numpy as np

from dynrep.theory import Array, Estimate, PerceptronModel, Request

from .shared.averages import fresh_averages
from .shared.budget import CALL, Budget, averaging_work, schedule_refusal
from .shared.lsoda import integrate_laws
from .shared.order_parameters import MOST_SIGNAL, Averages, Drift, OrderParameters, drift_of
from .shared.outputs import fresh_estimate
from .shared.refinement import EXACT_TOL, refine_uniformly

_PANELS = 12
"""About how many `fresh_averages` takes over the teacher's field."""


def refusal(model: PerceptronModel, request: Request) -> str | None:
    return schedule_refusal(model, request) if np.isinf(model.alpha) else "it needs alpha = inf"


def run(model: PerceptronModel, request: Request) -> Estimate:
    levels = map(partial(_at_level, model, request, Budget(request.progress)), range(4))
    estimate = refine_uniformly(levels, model.metric, min(request.tol, EXACT_TOL))
    # J is held this far from the teacher, at every level alike.
    return estimate.widened(dict.fromkeys(model.metric.outputs, 1 / (np.pi * MOST_SIGNAL)))


def _at_level(model: PerceptronModel, request: Request, budget: Budget, level: int) -> Estimate:
    panel_nodes = (7, 9, 14, 24)[level]
    branches = (1 if model.mirrored else 2) * (2 if model.teacher.output_noise else 1)
    work = branches * (CALL + _PANELS * panel_nodes * averaging_work(model.rule, panel_nodes)) + CALL

    def rates(eta: float, parameters: OrderParameters, nothing: Array) -> tuple[Drift, Array]:
        budget.left -= work
        R, Delta = parameters.signal * parameters.spread, parameters.spread**2
        W, d, Z = fresh_averages(model.rule, model, R, Delta, panel_nodes)
        averages = Averages(ug=d / Delta, yg=W / parameters.spread, phi_g=d / Delta, gg=Z / Delta)  # φ = u
        return drift_of(model, parameters, averages, eta), nothing

    path = integrate_laws(model, request.times, rates, np.zeros(0), 1e-7 * 0.04**level, budget)
    return fresh_estimate(model, path.length, path.cosine, path.sine_squared, request.fields, **path.summary)
