"""`single_run`: one run in full, for analyses of one's own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, ComputationError, InputError, Model, Progress, Request, Scenario, compile_model

from . import engine
from .examples import Examples, Task, draw_task, example_count
from .learner import OutOfRange
from .learners import learner_for
from .limits import refusal_by_size
from .observe import readings
from .orders import stream_for
from .packed import Indices, unpack


@dataclass(frozen=True)
class Run:
    """Everything about one run. At α = ∞ the examples are those that were presented, each once."""

    scenario: Scenario
    inputs: NDArray[np.int8]
    """[examples, N], each ±1."""
    teacher: Array
    """[N]: the unit vector B*."""
    y: Array
    """[examples]: the teacher's fields."""
    z: Array
    """[examples]: the noisy teacher's fields, whose signs are the labels."""
    order: Indices
    """The rows of `inputs` as they were presented, `batch_size` of them to an update. Empty in batch mode."""
    start: Array
    """[N]: J at t = 0."""
    t: Array
    J: Array
    """[times, N]. On-line, J at time t has had round(tN) updates."""
    Q: Array
    R: Array
    Eg: Array
    Et: Array
    eta: Array
    """The rate at each time, adaptive or not."""


def single_run(
    scenario: Scenario,
    times: Sequence[float] | Array,
    n: int = 1000,
    seed: int = 0,
    run: int = 0,
    progress: Progress | None = None,
) -> Run:
    """Run number `run` of `measure(scenario, times, n, seed=seed)`, with its data and its weights."""
    if not isinstance(run, Integral) or run < 0:
        raise InputError(f"run: expected a whole number ≥ 0, got {run!r}")
    return record(compile_model(scenario), Request(times, n=n, runs=1, seed=seed, progress=progress), run)


def record(model: Model, request: Request, run: int = 0) -> Run:
    if reason := engine.refusal(model, request) or refusal_by_size(model, request, _bytes_kept(model, request)):
        raise InputError(f"this run cannot be recorded: {reason}")
    task = draw_task(model, request.n, request.seed, run)
    tape = _Tape(task)
    learner = learner_for(task, tape)
    J, values = np.empty((len(request.times), request.n)), np.empty((5, len(request.times)))
    duration = float(request.times[-1]) or 1.0
    try:
        taken = readings(task, learner, request.times, lambda t: request.progress(min(1.0, t / duration)))
        for index, reading in enumerate(taken):
            J[index] = reading.student.J
            values[:, index] = reading.Q, reading.R, reading.Eg, reading.Et, reading.gain
    except OutOfRange as stop:
        raise ComputationError(
            f"learning diverges: Q is out of range from t = {stop.time:.4g}; lower eta or stop earlier"
        ) from None
    examples, order = tape.contents()
    inputs = unpack(examples.bits[: len(examples)], request.n)
    Q, R, Eg, Et, gain = values
    data = inputs, task.teacher, examples.y, examples.z, order
    return Run(model.scenario, *data, task.start, request.times, J, Q, R, Eg, Et, gain * model.schedule(request.times))


def _bytes_kept(model: Model, request: Request) -> float:
    n = request.n
    presented = 0 if model.batch else float(request.times[-1]) * n * model.batch_size
    examples = presented if math.isinf(model.alpha) else example_count(model, n)
    return examples * (1.25 * n + 160) + 16 * presented + 8 * len(request.times) * n


class _Tape:
    """A stream that keeps what passes through it."""

    def __init__(self, task: Task) -> None:
        self._task, self._stream = task, stream_for(task)
        self._taken: list[tuple[Examples, Indices]] = [(task.examples, np.empty(0, np.int64))]

    def take(self, count: int) -> tuple[Examples, Indices]:
        self._taken.append(self._stream.take(count))
        return self._taken[-1]

    def contents(self) -> tuple[Examples, Indices]:
        if math.isfinite(self._task.model.alpha):
            return self._task.examples, np.concatenate([rows for _, rows in self._taken])
        parts = [(pool.bits[rows], pool.y[rows], pool.z[rows]) for pool, rows in self._taken]
        bits, y, z = map(np.concatenate, zip(*parts, strict=True))
        return Examples(bits, self._task.examples.n, y, z), np.arange(len(z))
