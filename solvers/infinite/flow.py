"""On-line learning and gradient flow at α = ∞, for hidden units and for correlated inputs."""

import numpy as np

from dynrep.theory import Array, Estimate, Model, OrderParameters, Request

from ..shared.budget import Budget
from ..shared.ode import integrate
from .averages import averages_of
from .averages.base import rule_state
from .guards import Guards
from .laws import Laws
from .results import aim_of, estimate_at
from .stepping.accuracy import blur_of, spectrum_levels, tolerances_of
from .stepping.stepper import LawsStepper


def at_level(model: Model, request: Request, budget: Budget, level: int) -> Estimate:
    end, tolerances = float(request.times[-1]), tolerances_of(model, level)
    levels = spectrum_levels(model, aim_of(model, request), end, level)
    averages = averages_of(model, budget, level, request.seed)
    laws = Laws(model, averages, levels, blur_of(model, tolerances), request.times, budget)
    guards = Guards(model)

    def check(t: float, state: Array) -> None:
        laws.observe(state)
        guards.check_rate(rule_state(t, laws.order_parameters))

    def rates(t: float, eta: float, state: Array) -> Array:
        found = laws.rates(t, eta, state)
        if np.isfinite(state).all():
            guards.watch_rule(rule_state(t, laws.order_parameters), float(laws.order_parameters.b[0]))
        return found

    stepper = LawsStepper(
        laws,
        rates if model.rule.stateful else laws.rates,
        request.times,
        tolerances,
        budget,
        check if model.update.feedback else None,
    )
    states, steps, stop = integrate(stepper, model.time_breakpoints(end), request.times, budget)
    guards.check_ending(stop)
    times, totals = request.times[: len(states)], np.empty((len(states), len(laws.totals)))
    for row, state in zip(totals, states, strict=True):
        laws.observe(state, 1.0, blurred=False)
        row[:] = laws.totals
    found, sizes = laws.split(totals), np.exp([state[0] for state in states])
    unmoved = (model.update.schedule.integral(times) == 0) & (not model.student.Q0.any())
    kept = (~unmoved & (times <= stop.collapsed_at))[:, None, None]  # J = 0 may be held as a tiny J
    found = OrderParameters(found.R * kept, found.Delta * kept, found.a, found.b)
    events = {"J = 0": stop.collapsed_at} if model.metric.relative and stop.events else stop.events
    summary = {
        "details": {"steps": steps, "levels": len(levels)},
        "events": events,
        "diverged_at": stop.diverged_at,
    }
    return estimate_at(model, request, found, sizes, level, **summary)
