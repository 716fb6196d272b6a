"""Changes of clock that spare every engine a feature: momentum, mini-batches, and batch mode's schedule."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dynrep.theory import Estimate, Model, Request, Schedule


class Reduced(NamedTuple):
    """A job as an engine gets it."""

    model: Model
    request: Request
    restore: Callable[[Estimate], Estimate]
    """From the engine's result to that of the job as it was asked."""


def reduced(model: Model, request: Request) -> Reduced:
    if model.update.momentum and model.update.step is None:
        model = _without_momentum(model)
    if model.update.is_gradient_flow and not model.uses_time and np.isfinite(request.times[0]):
        return _at_unit_rate(model, request)
    return _without_mini_batches(model, request)


def _without_momentum(model: Model) -> Model:
    """Where steps vanish as N → ∞, momentum multiplies each force by 1/(1 − β), the noise included."""
    update, factor = model.update, 1 / (1 - model.update.momentum)
    schedule = replace(update.schedule, gain=factor * update.schedule.gain)
    return model.with_update(schedule=schedule, temperature=factor * update.temperature, momentum=0.0)


def _without_mini_batches(model: Model, request: Request) -> Reduced:
    """For N → ∞, b examples per update are single examples at rate η/b, read at time b·t."""
    size, feedback = model.update.batch_size, model.update.feedback
    model = replace(model, student=replace(model.student, rule=model.rule.slowed(size)))
    return Reduced(
        model.with_update(
            schedule=model.update.schedule.slowed(size),
            feedback=feedback and feedback.slowed(size),
            batch_size=1,
        ),
        request.at(size * request.times),
        lambda estimate: estimate.retimed(lambda time: time / size),
    )


def _at_unit_rate(model: Model, request: Request) -> Reduced:
    """Batch learning depends on time only through τ = ∫η dt."""
    schedule, end = model.update.schedule, float(request.times[-1])
    taus, places = np.unique(np.maximum.accumulate(schedule.integral(request.times)), return_inverse=True)

    def restore(estimate: Estimate) -> Estimate:
        reached = estimate.take(places[places < estimate.count])
        return reached.retimed(lambda tau: float(schedule.time_at(tau, end)))

    return Reduced(model.with_update(schedule=Schedule(1.0)), request.at(taus), restore)
