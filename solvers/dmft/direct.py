"""Solving a job as it stands: plan, converge, and turn the ensemble into an Estimate."""

from dataclasses import replace

import numpy as np

from dynrep.theory import Estimate, Model, Request

from .clock import learning_times, real_time
from .endings import EVENTS, complete
from .ensemble import converge
from .estimate import EG, ET, LOG_Q, SMALLEST_Q, overlap
from .extras import snapshots, two_time
from .pilot import make_plan
from .replica import Stop


def without_decay(model: Model) -> Model:
    """For a rule that is homogeneous of degree 1 in x, decay only scales J, by exp(−γ∫η dt)."""
    return replace(model, gamma=0.0) if model.rule.degree == 1 and model.rule.monotone else model


def solve_directly(model: Model, request: Request) -> Estimate:
    estimate = _solve(model, without_decay(model), request)
    if estimate.diverged_at is not None and without_decay(model).gamma != model.gamma:
        return _solve(model, model, request)  # the decay may yet keep Q in range
    return estimate


def _solve(model: Model, solved: Model, request: Request) -> Estimate:
    times, places = learning_times(model, request.times)
    ensemble, summary = converge(make_plan(solved, request, times), request)
    course = complete(ensemble, summary, times)
    places = places[places < len(course.nodes)]
    value, error, nodes = course.value[:, places], course.error[:, places], course.nodes[places]
    shrinkage = (model.gamma - solved.gamma) * model.schedule.integral(request.times[: len(places)])

    Q = np.where(value[LOG_Q] > np.log(SMALLEST_Q) + 1, np.exp(value[LOG_Q] - 2 * shrinkage), 0.0)
    Eg, Et = np.clip(value[EG:], 0, 1)
    if model.teacher.signal == 0 and model.r0 == 0:  # labels that know nothing of y leave R = 0 by symmetry
        Eg[:], error[EG] = 0.5, 0.0
    at_start = times[places] == 0
    Q[at_start] = model.q0
    Q_err = Q * np.expm1(np.minimum(error[LOG_Q], 100))
    if ensemble.plan.opening:  # that step is an error in |J|
        first = ensemble.fine[0]
        Q_err += 2 * np.sqrt(Q * (first.Delta[1] + first.R[1] ** 2))
    R, R_err = overlap(Q, Q_err, Eg, error[EG])
    R[at_start] = model.r0
    ended = real_time(model, course.stop_time, float(request.times[-1]))
    steps, samples, replicas = len(ensemble.grid.fine) - 1, ensemble.samples, len(ensemble.fine)
    return Estimate(
        Q,
        R,
        Eg,
        Et,
        Q_err,
        R_err,
        Eg_err=error[EG],
        Et_err=error[ET],
        details={"steps": steps, "samples": samples, "replicas": replicas},
        events={EVENTS[course.stop]: ended} if course.stop in EVENTS else {},
        snapshots=snapshots(ensemble, nodes, shrinkage) if request.fields else (),
        two_time=two_time(ensemble, nodes, shrinkage, Q) if request.two_time else None,
        diverged_at=ended if course.stop is Stop.DIVERGED else None,
    )
