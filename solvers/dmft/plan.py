"""Choosing the time grid: small pilot runs sketch the course of learning, and the steps follow it."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Model, Progress, Request

from . import effort
from .batch import run_batch
from .grid import Grid, make_grid
from .online import run_online
from .pace import Pace, Pacer
from .replica import Q_FLOOR, Job, Replica, Stop

_STEP = 0.05  # in progress, at the default tolerance
_LONGEST_STEP = 0.06  # twice this is still stable
_STRETCHED_STEP = 0.1  # where the effort would not suffice otherwise
_PILOT_SAMPLES = 2048
_PILOTS = 4
_FEW_TIMES = 32
_DYING_RATE = 0.25  # per epoch, of E[G²]
_MOST_DYING_EPOCHS = 40
_OVERSHOOT = 1.2  # how far to go past the time at which a pilot left the range of Q


class Plan(NamedTuple):
    """Everything that fixes the grids. Batch learning has its times in τ = ∫η dt."""

    model: Model
    times: Array
    pace: Pace
    edges: Array
    every_time: bool  # each output needs its own node
    long_waits: int = 0
    stop: Stop | None = None  # why the times were cut short

    @property
    def order(self) -> float:
        """Of the error in the step. Across a jump of G, a field's diffusion over dt changes a share √dt of kicks."""
        return 1.5 if self.model.rule.jumps else 2.0

    def first_step(self, tol: float) -> float:
        step = _STEP if self.order == 2 else _STEP * (0.7 if self.model.batch else 0.5)
        return float(min(step * (tol / 1e-3) ** (1 / max(self.order, 1.5)), _LONGEST_STEP))

    def grid(self, step: float) -> Grid:
        step = max(step, float(self.pace.progress[-1]) / effort.MAX_STEPS)
        gap = 0.5
        if (
            self.every_time or len(self.times) <= _FEW_TIMES
        ):  # batch steps lean on the last, so none may be tiny
            gap = (0.05 if self.every_time else 0.5) if self.model.batch else 0.0
        return make_grid(self.pace, step, self._edges(step), self.times, gap)

    def cost(self, grid: Grid) -> effort.Cost:
        return effort.replica_cost(self.model, grid.fine, self.long_waits, len(grid.watched))

    def replica(self, job: Job, seed: tuple[int, ...], report: Progress) -> Replica:
        if self.model.batch:
            return run_batch(self.model, job, seed, report)
        return run_online(self.model, self.long_waits, job, seed, report)

    def affordable_step(self, step: float, tol: float) -> float:
        """`step`, stretched while it stays stable if even the smallest ensemble would be over budget."""
        while step < _STRETCHED_STEP:
            cost = self.cost(self.grid(step))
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
    return Plan(model, times, pace, pacer.edges, request.fields or request.two_time), pacer


def make_plan(model: Model, request: Request, times: Array) -> Plan:
    """Repeat pilot and grid until they agree. The plan's times stop early if Q leaves its range."""
    plan, pacer = guess_plan(model, request, times)
    for _ in range(_PILOTS):
        grid = plan._replace(times=plan.times[-1:]).grid(_LONGEST_STEP)
        samples = max(_PILOT_SAMPLES, plan.cost(grid).fewest_samples // 2)
        job = Job(grid.coarse, np.empty(0, np.int64), samples)
        pilot = plan.replica(job, (request.seed, 0), lambda _: request.progress(0.0))
        sketch, last = pacer.sketch(grid.coarse, pilot), plan.pace
        plan = plan._replace(pace=pacer.pace(sketch), long_waits=_dying_epochs(plan, grid.coarse, pilot))
        if not _resolves(last, plan.pace, grid.coarse):
            continue
        if pilot.stop and (end := _OVERSHOOT * grid.coarse[len(pilot.R)]) < times[-1]:
            shorter, pacer = guess_plan(model, request, np.r_[times[times < end], end])
            plan = shorter._replace(pace=pacer.pace(sketch), long_waits=plan.long_waits, stop=pilot.stop)
        break
    return plan


def _dying_epochs(plan: Plan, nodes: Array, pilot: Replica) -> int:
    """For how many epochs the kicks die out fast enough that the longest waits come to dominate them."""
    if plan.model.order != "random" or len(pilot.speed) < 2:
        return 0
    steps = len(pilot.speed)
    Q = np.maximum(pilot.Delta + pilot.R**2, Q_FLOOR)
    unit = Q[:steps] if plan.model.rule.degree == 1 else 1.0
    ahead = np.maximum.accumulate((pilot.speed**2 / unit)[::-1])[::-1]
    epochs = nodes[:steps] / plan.model.alpha
    dying = ahead < ahead[0] * np.exp(-_DYING_RATE * epochs)
    return int(min(np.ceil(nodes[1:][:steps][dying].max(initial=0) / plan.model.alpha), _MOST_DYING_EPOCHS))


def _resolves(used: Pace, found: Pace, nodes: Array) -> bool:
    """Whether no stretch of a few steps was much longer than the pilot's own findings allow."""
    marks = np.r_[nodes[:-1:4], nodes[-1]]
    had, needed = (np.diff(np.interp(marks, pace.mesh, pace.progress)) for pace in (used, found))
    return bool(np.all(needed <= 2 * np.maximum(had, 8 * _LONGEST_STEP)))
