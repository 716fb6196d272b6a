"""A plan: the time grids on offer for a job, what a run on each costs, and the run itself."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model, Progress, Request

from . import effort
from .batch import run_batch
from .grid import Grid, make_grid
from .online import run_online
from .pace import Pace, Pacer
from .replica import Job, Replica, Stop

_STEP = 0.05  # in progress, at the default tolerance
LONGEST_STEP = 0.06  # twice this is still stable
_STRETCHED_STEP = 0.1  # where the effort would not suffice otherwise
_FEW_TIMES = 32


class Plan(NamedTuple):
    """Everything that fixes the grids. Batch learning has its times in τ = ∫η dt."""

    model: Model
    times: Array
    pace: Pace
    edges: Array
    every_time: bool  # each output needs its own node
    opening: float  # the length of the Euler step that leaves J = 0 in batch mode, if one is needed
    long_waits: int = 0
    new_directions: float = 1.0  # per step, in batch mode
    stop: Stop | None = None  # why the times were cut short

    @property
    def order(self) -> float:
        """Of the step's error. Where G jumps, diffusion within a step changes a share √dt of the kicks."""
        return 1.5 if self.model.rule.jumps and not self.model.batch else 2.0

    def first_step(self, tol: float) -> float:
        step = _STEP * (0.6 if self.model.batch else 0.5) if self.model.rule.jumps else _STEP
        return float(min(step * (tol / 1e-3) ** (1 / self.order), LONGEST_STEP))

    def grid(self, step: float) -> Grid:
        step = max(step, float(self.pace.progress[-1]) / effort.MAX_STEPS)
        gap = 0.5
        if self.every_time or len(self.times) <= _FEW_TIMES:
            # A batch step leans on the one before, so none may be tiny.
            gap = (0.05 if self.every_time else 0.5) if self.model.batch else 0.0
        return make_grid(self.pace, step, self._edges(step), self.times, gap)

    def cost(self, nodes: Array, watched: int = 0) -> effort.Cost:
        if self.model.batch:
            return effort.batch_cost(len(nodes), self.new_directions)
        return effort.online_cost(self.model, nodes, self.long_waits, watched)

    def replica(self, job: Job, seed: tuple[int, ...], report: Progress) -> Replica:
        with np.errstate(over="ignore", invalid="ignore"):  # a run that diverges says so itself
            if self.model.batch:
                return run_batch(self.model, self.opening, job, seed, report)
            return run_online(self.model, self.long_waits, job, seed, report)

    def affordable_step(self, step: float, tol: float) -> float:
        """`step`, stretched while it stays stable if even the smallest ensemble would be over budget."""
        while step < _STRETCHED_STEP and not self.model.batch:
            cost = self.cost(self.grid(step).fine)
            if cost.ensemble_time(effort.FIRST_REPLICAS, 2 * cost.fewest_samples) <= effort.budget(tol):
                break
            step = min(1.2 * step, _STRETCHED_STEP)
        return step

    def _edges(self, step: float) -> Array:
        """The schedule's breakpoints and, where the steps resolve them, the ends of epochs."""
        epochs = self.times[-1] / self.model.alpha
        if self.model.order in ("random", "batch") or epochs > self.pace.progress[-1] / step / 4:
            return self.edges
        ends = self.model.alpha * np.arange(1, np.ceil(epochs))
        apart = np.abs(ends[:, None] - self.edges).min(axis=1, initial=np.inf) > 1e-9 * ends
        return np.union1d(self.edges, ends[apart])


def guess_plan(model: Model, request: Request, times: Array) -> tuple[Plan, Pacer]:
    """A plan made without any run."""
    pacer = Pacer(model, times)
    pace = pacer.pace(pacer.first_sketch())
    return Plan(model, times, pace, pacer.edges, request.fields or request.two_time, pacer.opening), pacer
