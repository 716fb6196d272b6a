"""On-line learning and gradient flow at α = ∞, for hidden units and for correlated inputs."""

import numpy as np

from dynrep.theory import Array, Estimate, Model, OrderParameters, Request, UnitModel

from ..shared.budget import Budget
from ..shared.ode import integrate
from .averages import averages_of
from .averages.base import by_quadrature, is_sampled, rule_state, square_gain
from .guards import Guards
from .laws import Laws
from .one_unit import most_signal, step_tol
from .results import aim_of, estimate_at
from .stepping.stepper import LawsStepper, Tolerances

_EXACT = Tolerances(1e-6, 1e-11, 1e-6), 0.03
"""At the first level, and the factor on a step's errors at each further one."""
_SMOOTH = Tolerances(1e-5, 1e-9, 1e-6), 0.2
"""Where random points or a network's levels set the accuracy. Neither gains more than this factor."""
_JUMPING_NOISE = Tolerances(2e-4, 2e-6, 1e-5, jitters=True), 0.4
"""Where only ⟨G_i G_j⟩ is sampled. Steps must not follow the jitter, which falls about this fast."""
_JUMPING = Tolerances(3e-4, 1e-5, 1e-2, jitters=True), 0.4
"""A Jacobian's differences must reach across the jumps of many points."""
_JUMPING_LEVELS = Tolerances(2e-3, 2e-4, 1e-2, jitters=True), 0.4
"""With a spectrum, the fast levels follow the jitter where slower ones would average it out."""
_LEAST_TOL, _LEAST_VARIANCE = 1e-12, 1e-14
"""Rounding allows no less, since the forces are differences."""
_TOLERANCES_PER_WIDTH = 30
"""The least width of a smoothed jump, in errors of a step. The stepper would chatter on a narrower one."""
_LEVELS_TOL, _LEVELS_GAIN = 0.3, 0.15
"""Likewise for the spectrum's levels, as a share of the aim."""
_HORIZON, _HORIZON_GAIN = 1e3, 100
"""Likewise for the loss's curvature, up to which the levels follow the smallest eigenvalues."""


def at_level(model: Model, request: Request, budget: Budget, level: int) -> Estimate:
    end, tolerances = float(request.times[-1]), _tolerances(model, level)
    levels = model.inputs.levels(
        max(aim_of(model, request) * _LEVELS_TOL * _LEVELS_GAIN**level, _LEAST_TOL),
        float(model.update.schedule.integral(end)) * _HORIZON * _HORIZON_GAIN**level,
    )
    laws = Laws(
        model,
        averages_of(model, budget, level, request.seed),
        levels,
        _blur(model, tolerances.step),
        request.times,
        budget,
    )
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
    if isinstance(model, UnitModel):  # its J = 0 is held as a tiny J
        unmoved = (model.student.q0 == 0) & (model.update.schedule.integral(times) == 0)
        kept = ~unmoved & (times <= stop.collapsed_at)
        found = OrderParameters(found.R * kept[:, None, None], found.Delta * kept[:, None, None], *found[2:])
    events = {"J = 0": stop.collapsed_at} if model.metric.relative and stop.events else stop.events
    summary = {
        "details": {"steps": steps, "levels": len(levels)},
        "events": events,
        "diverged_at": stop.diverged_at,
    }
    return estimate_at(model, request, found, sizes, level, **summary)


def _tolerances(model: Model, level: int) -> Tolerances:
    isotropic, sampled = model.inputs.isotropic, is_sampled(model)
    kind = _EXACT if by_quadrature(model) or (isotropic and not sampled) else _SMOOTH
    if sampled and _jumps(model):
        kind = _JUMPING_NOISE if square_gain(model) else _JUMPING if isotropic else _JUMPING_LEVELS
    (step, variance, increment, jitters), factor = kind
    gain = factor**level
    step = step_tol(model, level) if isinstance(model, UnitModel) and by_quadrature(model) else step * gain
    return Tolerances(max(step, _LEAST_TOL), max(variance * gain, _LEAST_VARIANCE), increment, jitters)


def _jumps(model: Model) -> bool:
    return model.rule.jumps or (model.student.activation is not None and model.student.activation.jumps)


def _blur(model: Model, tol: float) -> float:
    """The least Δ/Q that the averages see. Without on-line noise, all fields can gather on a jump."""
    if isinstance(model, UnitModel) and by_quadrature(model):
        return most_signal(model, tol) ** -2
    return (_TOLERANCES_PER_WIDTH * tol) ** 2 if model.update.batch and _jumps(model) else 0.0
