"""`measure`, a learning curve from simulation, and `single_run`, one of its runs in full."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import (
    SIMULATION,
    Array,
    Curve,
    Indices,
    Model,
    NotCovered,
    Progress,
    Request,
    Scenario,
    Times,
    as_curve,
    compile_model,
    parse_count,
    require_covered,
    run_engine,
)

from . import engine
from .data import Examples, Task, draw_task, example_count
from .learners import learner_for
from .limits import refusal_by_size
from .online.orders import stream_for
from .packed.bits import unpack


def measure(
    scenario: Scenario,
    times: Times = None,
    n: int = Request.n,
    runs: int = Request.runs,
    seed: int = Request.seed,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Curve:
    """Simulate `runs` perceptrons of `n` weights, and return the means of Q, R, Eg and Et at `times`.

    The errors are standard errors of the mean. Each run has its own teacher, start and training set, all
    fixed by `seed`. `threads` defaults to all cores, and does not change the result.
    """
    request = Request(times, n=n, runs=runs, seed=seed, threads=threads, progress=progress)
    return run_engine(engine, SIMULATION, True, compile_model(scenario), request)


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
    notes: tuple[str, ...]


def single_run(
    scenario: Scenario,
    times: Times = None,
    n: int = 1000,
    seed: int = 0,
    run: int = 0,
    progress: Progress | None = None,
) -> Run:
    """Run number `run` of `measure(scenario, times, n, seed=seed)`, with its data and its weights."""
    request = Request(times, n=n, runs=1, seed=seed, progress=progress)
    return record(compile_model(scenario), request, parse_count("run", run, 0, 10**9))


def record(model: Model, request: Request, run: int = 0) -> Run:
    require_covered(engine, SIMULATION, model, request)
    if reason := refusal_by_size(model, request, _bytes_kept(model, request)):
        raise NotCovered(f"{SIMULATION} cannot do this job: {reason}")
    task = draw_task(model, request.n, request.seed, run)
    tape, J = _Tape(task), np.empty((len(request.times), request.n))
    outcome = engine.follow(task, learner_for(task, tape), request, request.progress, J)
    curve = as_curve(engine.summarise(model, request, [outcome]), SIMULATION, True, model, request)
    examples, order = tape.contents()
    return Run(
        scenario=model.scenario,
        inputs=unpack(examples.bits[: len(examples)], request.n),
        teacher=task.teacher,
        y=examples.y,
        z=examples.z,
        order=order,
        start=task.start,
        t=curve.t,
        J=J,
        **{name: curve.values[name] for name in ("Q", "R", "Eg", "Et")},
        eta=curve.series["eta"] if model.update.adaptive else model.update.schedule(curve.t),
        notes=curve.notes,
    )


def _bytes_kept(model: Model, request: Request) -> float:
    n = request.n
    presented = 0 if model.update.batch else float(request.times[-1]) * n * model.update.batch_size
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
