"""Changes of clock that spare every engine a feature: mini-batches, and the schedule in batch mode."""

from collections.abc import Callable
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
    if model.update.is_gradient_flow and np.isfinite(request.times[0]):
        return _at_unit_rate(model, request)
    return _without_mini_batches(model, request)


def _without_mini_batches(model: Model, request: Request) -> Reduced:
    """For N → ∞, b examples per update are single examples at rate η/b, read at time b·t."""
    size = model.update.batch_size
    return Reduced(
        model.with_update(schedule=model.update.schedule.slowed(size), batch_size=1),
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
