"""`solve`: choose a method for a job, reduce the job to what engines know, and run it."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    Curve,
    Estimate,
    InputError,
    Model,
    NotCovered,
    PerceptronModel,
    Progress,
    Request,
    Scenario,
    Times,
    UnitModel,
    as_curve,
    check_schedule,
    compile_model,
    quote,
    suggestion,
)

from . import resting
from .methods import AUTO, METHODS, Method, standard_name
from .reduction import Reduced, reduced

_USE_SIMULATOR = "use the simulator (`dynrep simulate`, or `measure`)"


def solve(
    scenario: Scenario,
    times: Times = None,
    method: str = AUTO,
    *,
    tol: float | None = None,
    seed: int = Request.seed,
    threads: int | None = None,
    two_time: bool = False,
    progress: Progress | None = None,
) -> Curve:
    """The learning curve for N → ∞, at `times` (by default 21 from 0 to 10; `inf` is where learning ends).

    `auto` is the fastest exact method that applies. `tol` is the accuracy to aim at in the errors: absolute
    for the sign error (by default 0.001), and otherwise relative (0.01).
    `two_time` asks `dmft` for the correlation and response as well. Raises `NotCovered` if the method does
    not apply, and `Diverged` if the weights leave the range of floats.
    """
    request = Request(times, tol=tol, seed=seed, threads=threads, two_time=two_time, progress=progress)
    return plan(scenario, method, request).run()


class Stage(NamedTuple):
    """The finite times of a job, or its end state, with the method that computes them."""

    method: Method
    job: Reduced

    def run(self) -> Estimate:
        model, request = self.job.model, self.job.request
        if resting.applies(model, request):
            return self.job.restore(resting.run(model, request))
        return self.job.restore(self.method.engine.run(model, request))


class Plan(NamedTuple):
    model: Model
    request: Request
    stages: list[Stage]

    def run(self) -> Curve:
        estimates = []
        for stage in self.stages:
            estimates.append(stage.run())
            if estimates[-1].diverged_at is not None:
                break
        name = "+".join(dict.fromkeys(stage.method.name for stage in self.stages))
        exact = self.model.data is None and all(stage.method.exact for stage in self.stages)
        return as_curve(reduce(Estimate.join, estimates), name, exact, self.model, self.request)


def plan(scenario: Scenario, method: str, request: Request) -> Plan:
    """Decide how to do a job, or refuse it, without computing anything."""
    name = standard_name(method)
    if name not in (AUTO, *METHODS):
        advice = suggestion(name, METHODS) or f"; expected one of {', '.join((AUTO, *METHODS))}"
        raise InputError(f"method: unknown method {quote(method)}{advice}")
    model = compile_model(scenario)
    check_schedule(model, request)
    request = request.for_metric(model.metric)
    if model.update.adaptive:
        raise NotCovered(f"no theory covers the adaptive rate; {_USE_SIMULATOR}")
    finite = np.isfinite(request.times)
    jobs = [reduced(model, request.at(request.times[part])) for part in (finite, ~finite) if part.any()]
    return Plan(model, request, [Stage(_choose(name, job.model, job.request), job) for job in jobs])


def _choose(name: str, model: Model, request: Request) -> Method:
    candidates = [
        method for method in METHODS.values() if method.name == name or (name == AUTO and method.exact)
    ]
    reasons = {}
    for method in candidates:
        reason = _refusal(method, model, request)
        if reason is None:
            return method
        reasons[method] = reason
    at_end = np.isinf(request.times[0])
    others = (m for m in METHODS.values() if m not in reasons and _refusal(m, model, request) is None)
    advice = "ask for a long finite time" if at_end else _USE_SIMULATOR
    if other := next(others, None):
        advice = f"use method {other.name}" + " (an approximation)" * (not other.exact)
    if name != AUTO:
        raise NotCovered(f"{name} cannot do this job: {reasons[candidates[0]]}; {advice}")
    if at_end:
        nearest = METHODS[
            "stationary"
            if model.rule.hebbian_gain is None or not isinstance(model, PerceptronModel)
            else "hebbian"
        ]
        raise NotCovered(f"times: the state at t = inf is not known here: {reasons[nearest]}; {advice}")
    nearest = METHODS["infinite"] if np.isinf(model.alpha) and not request.two_time else candidates[-1]
    raise NotCovered(f"{nearest.name} cannot do this job: {reasons[nearest]}; {advice}")


def _refusal(method: Method, model: Model, request: Request) -> str | None:
    if np.isinf(request.times[0]):
        if not method.end_state:
            return "it does not reach t = inf"
    elif not method.finite_times:
        return "it knows only t = inf"
    if request.two_time and not method.two_time:
        return "it has no two-time functions"
    if not method.general:
        extras = [*model.extras, *["step"] * (model.update.step is not None)]
        if extras:
            return f"it knows only the paper's perceptron, without {' or '.join(extras)}"
    if not method.networks and not isinstance(model, UnitModel):
        return "it knows no hidden layer"
    if not method.networks and not model.teacher.has_nodes:
        return f"it cannot integrate over the teacher's {model.teacher.fields} fields"
    return method.engine.refusal(model, request)
