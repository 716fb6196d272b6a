"""The one shape of every engine, the simulator included, and the way from its estimate to a `Curve`."""

from dataclasses import replace
from typing import Protocol

import numpy as np

from ..errors import ComputationError, NotCovered
from ..model.model import Model
from ..numerics.arrays import Array
from ..results.curve import OBSERVABLES, Q_LIMIT, SIMULATION, Curve, Diverged
from ..results.estimate import Estimate
from .request import Request


class Engine(Protocol):
    """A module with these two functions."""

    def refusal(self, model: Model, request: Request) -> str | None:
        """Why the job is not covered, as a clause ("it assumes random order"), or None. It is quick."""

    def run(self, model: Model, request: Request) -> Estimate:
        """Do a job that is covered."""


def run_engine(engine: Engine, name: str, exact: bool, model: Model, request: Request) -> Curve:
    """Run a job, or raise `NotCovered`. A curve that diverges is raised inside `Diverged`."""
    require_covered(engine, name, model, request)
    return as_curve(engine.run(model, request), name, exact, model, request)


def require_covered(engine: Engine, name: str, model: Model, request: Request) -> None:
    check_schedule(model, request)
    reason = engine.refusal(model, request)
    if reason is not None:
        raise NotCovered(f"{name} cannot do this job: {reason}")


def check_schedule(model: Model, request: Request) -> None:
    model.update.schedule.check(request.times[np.isfinite(request.times)].max(initial=0.0))


def as_curve(estimate: Estimate, name: str, exact: bool, model: Model, request: Request) -> Curve:
    estimate = _within_range(estimate, request.times)
    times = request.times[: estimate.count]
    for observable in OBSERVABLES:
        failed = ~np.isfinite(estimate.values[observable])
        if failed.any():
            raise ComputationError(
                f"{name} lost {observable} at t = {times[failed][0]:g}; try another method"
            )
    settings = ("n", "runs", "seed") if name == SIMULATION else ("tol", "seed")
    notes = [
        f"{'from' if time < np.inf else 'at'} t = {time:.4g}, {event}"
        for event, time in estimate.events.items()
    ]
    reached = model.metric.tolerance_reached(estimate.values, estimate.errors)
    if name != SIMULATION and reached > request.tol:
        notes.append(f"tol = {request.tol:g} is out of reach of {name} here; it reached {reached:.2g}")
    curve = Curve(
        scenario=model.scenario,
        method=name,
        exact=exact,
        t=times,
        values={key: np.asarray(array, float) for key, array in estimate.values.items()},
        errors={key: np.asarray(array, float) for key, array in estimate.errors.items()},
        settings={setting: getattr(request, setting) for setting in settings},
        series=estimate.series,
        details=estimate.details,
        notes=tuple(notes),
        two_time=estimate.two_time,
        snapshots=estimate.snapshots,
    )
    if estimate.diverged_at is not None:
        raise Diverged(estimate.diverged_at, curve)
    return curve


def _within_range(estimate: Estimate, times: Array) -> Estimate:
    """The estimate up to the first output time at which Q is past `Q_LIMIT`."""
    beyond = np.flatnonzero(estimate.values["Q"] > Q_LIMIT)
    if not len(beyond):
        return estimate
    return replace(estimate.take(np.arange(beyond[0])), diverged_at=float(times[beyond[0]]))
