"""The simulator as an engine: independent runs on threads, and their means."""

import math
from dataclasses import dataclass, field

import numpy as np

from dynrep.theory import Array, Estimate, Model, Progress, Request, Snapshot, UnitModel, in_parallel

from .data import Task, draw_task, example_count
from .learner import Learner, OutOfRange
from .learners import learner_for
from .limits import refusal_by_size, threads_that_fit
from .observe import fields_for, readings, value_shapes


@dataclass
class Outcome:
    values: list[dict[str, Array | float]] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    """On the rate. Both lists have an entry for each time reached."""
    fields: list[tuple[Array, Array, Array]] = field(default_factory=list)
    """x, the teacher's output and z."""
    events: dict[str, float] = field(default_factory=dict)
    diverged_at: float = math.inf

    def overlaps(self, index: int) -> tuple[float, float]:
        """Q and R at an output time, as a rule or a rate takes them."""
        return float(self.values[index]["Q"]), float(np.ravel(self.values[index]["R"])[0])


def refusal(model: Model, request: Request) -> str | None:
    if not isinstance(model, UnitModel):
        return "it knows only a student with one unit"
    if request.n <= model.teacher.fields:
        return f"N must exceed the teacher's {model.teacher.fields} fields, to leave room for the start"
    if math.isinf(request.times[-1]):
        return "a simulation cannot reach t = inf"
    if request.two_time:
        return "it measures no two-time functions (single_run gives J at each time)"
    if math.isinf(model.alpha) and model.update.batch:
        return "batch mode averages over the whole training set, so alpha must be finite"
    if math.isinf(model.alpha) and model.update.adaptive:
        return "the adaptive rate changes after each epoch, so alpha must be finite"
    return refusal_by_size(model, request)


def run(model: Model, request: Request) -> Estimate:
    def one_run(index: int, report: Progress) -> Outcome:
        task = draw_task(model, request.n, request.seed, index)
        return follow(task, learner_for(task), request, report)

    threads = threads_that_fit(model, request)
    return summarise(model, request, in_parallel(one_run, range(request.runs), threads, request.progress))


def summarise(model: Model, request: Request, outcomes: list[Outcome]) -> Estimate:
    reached = min(len(outcome.values) for outcome in outcomes)
    samples = {
        name: np.reshape(
            [[values[name] for values in outcome.values[:reached]] for outcome in outcomes],
            (len(outcomes), reached, *shape),
        )
        for name, shape in value_shapes(model).items()
    }
    times = request.times[:reached]
    diverged_at = min(outcome.diverged_at for outcome in outcomes)
    return Estimate(
        values={name: runs.mean(axis=0) for name, runs in samples.items()},
        errors={name: _standard_errors(runs) for name, runs in samples.items()},
        series={"eta": mean_rates(model, times, outcomes)} if model.update.adaptive else {},
        details={} if math.isinf(model.alpha) else {"examples": example_count(model, request.n)},
        events=_earliest_events(outcomes),
        snapshots=[_snapshot(model, outcomes, *moment) for moment in enumerate(times) if request.fields],
        diverged_at=diverged_at if math.isfinite(diverged_at) else None,
    )


def follow(
    task: Task, learner: Learner, request: Request, report: Progress, J: Array | None = None
) -> Outcome:
    """Take one run through the output times. `J`, if given, receives the weights at each."""
    outcome = Outcome(events=learner.events)
    output = task.model.teacher.output(task.examples.y) if request.fields else np.empty(0)
    duration = float(request.times[-1]) or 1.0
    try:
        for reading in readings(task, learner, request.times, lambda t: report(min(1.0, t / duration))):
            if J is not None:
                J[len(outcome.values)] = reading.student.J
            outcome.values.append(reading.values)
            outcome.gains.append(reading.gain)
            if request.fields:
                x = reading.student.size * fields_for(task, reading.student)
                outcome.fields.append((x, output, task.examples.z))
    except OutOfRange as stop:
        outcome.diverged_at = stop.time
    return outcome


def mean_rates(model: Model, times: Array, outcomes: list[Outcome]) -> Array:
    """η at these first output times, with the adaptive gain and with each run's own Q and R."""
    gains = np.array([outcome.gains[: len(times)] for outcome in outcomes])
    if feedback := model.update.feedback:
        for row, outcome in zip(gains, outcomes, strict=True):
            row *= [feedback.unchecked(t, *outcome.overlaps(index)) for index, t in enumerate(times)]
    rates: Array = gains.mean(axis=0) * model.update.schedule(times)
    return rates


def _standard_errors(values: Array) -> Array:
    if len(values) == 1:
        return np.full(values.shape[1:], np.nan)
    unit = np.abs(values).max(axis=0) + 1e-300  # the square of a tiny Q would underflow
    errors: Array = unit * (values / unit).std(axis=0, ddof=1) / math.sqrt(len(values))
    return errors


def _earliest_events(outcomes: list[Outcome]) -> dict[str, float]:
    events: dict[str, float] = {}
    for outcome in outcomes:
        for event, time in outcome.events.items():
            events[event] = min(time, events.get(event, math.inf))
    return events


def _snapshot(model: Model, outcomes: list[Outcome], index: int, t: float) -> Snapshot:
    """The examples of all the runs together."""
    x, y, z = np.concatenate([outcome.fields[index] for outcome in outcomes], axis=1)
    rule = model.rule.at(t, *np.mean([outcome.overlaps(index) for outcome in outcomes], axis=0))
    return Snapshot.from_samples(x, y, z, breakpoints=rule.breakpoints(z))
