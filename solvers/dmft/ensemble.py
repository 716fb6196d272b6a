"""Running replicas in waves until the tolerance is met or the effort is spent."""

from dataclasses import dataclass, field

import numpy as np

from dynrep.theory import Array, Progress, Request, in_parallel

from . import effort
from .estimate import EG, Summary, summarise
from .grid import Grid
from .plan import Plan
from .replica import Job, Replica

_STEP_SHARE = 0.3  # of the tolerance: a larger step error may call for a finer grid
_BIAS_SHARE = 0.75  # of the tolerance: past it, more replicas are not the way to meet it
_REFINEMENTS = 2
_MOST_REPLICAS = 1000
_KEPT_FIELDS, _KEPT_EXAMPLES = 2e7, 5e5  # over all times, and at each


@dataclass
class Ensemble:
    plan: Plan
    request: Request
    step: float
    spent: float = 0.0
    fine: list[Replica] = field(default_factory=list)
    coarse: list[Replica] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.grid: Grid = self.plan.grid(self.step)
        self.cost = self.plan.cost(self.grid.fine, len(self.grid.watched))
        # The first grid may prove too coarse, so its first wave leaves most of the budget.
        budget = effort.budget(self.request.tol)
        self.allowance = budget - self.spent if self.spent else budget / 3
        self.samples = effort.choose_samples(self.cost, self.request.tol, self.allowance)
        self.threads = int(np.clip(effort.MEMORY // self.cost.memory(self.samples), 1, self.request.threads))

    def affordable(self) -> int:
        """How many more replicas the budget allows."""
        left = effort.budget(self.request.tol) - self.spent
        return min(int(left / self.cost.ensemble_time(1, self.samples)), _MOST_REPLICAS - len(self.fine))

    def grow(self, count: int) -> Summary:
        """Add `count` replicas, and coarse partners for some of them."""
        total = len(self.fine) + count
        paired = max(total // effort.PAIRED_SHARE // 2 * 2, 4)  # even, like `count`, which suits two threads
        tasks = [(index, False) for index in range(len(self.fine), total)]
        tasks += [(index, True) for index in range(len(self.coarse), paired)]
        before, wave = self.spent, self.cost.ensemble_time(count, self.samples)
        expected = max(effort.budget(self.request.tol), before + wave)
        replicas = in_parallel(
            self._run,
            tasks,
            self.threads,
            lambda done: self.request.progress(min((before + done * wave) / expected, 1)),
        )
        self.spent += wave
        self.fine += replicas[:count]
        self.coarse += replicas[count:]
        return summarise(self.grid, self.fine, self.coarse, self.plan.order)

    def _run(self, task: tuple[int, bool], report: Progress) -> Replica:
        index, coarse = task
        grid, request = self.grid, self.request
        job = Job(grid.coarse, grid.watched, self.samples)
        if not coarse:
            wanted = min(_KEPT_EXAMPLES, _KEPT_FIELDS / len(grid.watched)) * request.fields
            kept = int(np.clip(wanted - index * self.samples, 0, self.samples))
            two_time = request.two_time and index < 2 * effort.FIRST_REPLICAS
            job = Job(grid.fine, 2 * grid.watched, self.samples, kept, two_time)
        return self.plan.replica(job, (request.seed, 1 + index), report)


def converge(plan: Plan, request: Request) -> tuple[Ensemble, Summary]:
    """Refine the grid while the step's error is too large, then add replicas while the sampling error is."""
    ensemble = Ensemble(plan, request, plan.affordable_step(plan.first_step(request.tol), request.tol))
    summary = _first_wave(ensemble)
    refinements = 0
    while True:
        if refinements < _REFINEMENTS and (finer := _refined(ensemble, summary)):
            ensemble, summary, refinements = finer, _first_wave(finer), refinements + 1
        elif count := _wanted(ensemble, summary):
            summary = ensemble.grow(count)
        else:
            return ensemble, summary


def _first_wave(ensemble: Ensemble) -> Summary:
    pairs = int(ensemble.allowance / ensemble.cost.ensemble_time(2, ensemble.samples))
    return ensemble.grow(int(np.clip(2 * pairs, effort.FEWEST_REPLICAS, effort.FIRST_REPLICAS)))


def _refined(ensemble: Ensemble, summary: Summary) -> Ensemble | None:
    """A fresh ensemble on a finer grid, if that promises a better or a quicker result than going on."""
    tol = ensemble.request.tol
    # The step's error is itself sampled, so discount what noise could explain.
    step_error = np.maximum(summary.step - summary.sampling / 8, 0)[EG:]
    if step_error.max() <= _STEP_SHARE * tol or summary.error[EG:].max() <= tol:
        return None
    spread = summary.sampling[EG:] * np.sqrt(len(ensemble.fine) * ensemble.samples)
    crowding = summary.sample_size[EG:] * ensemble.samples
    best, least = None, _prospect(ensemble, spread, step_error + crowding / ensemble.samples)
    for factor in (1.5, 2.0, 3.0, 4.5):
        finer = Ensemble(ensemble.plan, ensemble.request, ensemble.step / factor, ensemble.spent)
        if finer.affordable() < effort.FEWEST_REPLICAS:
            break
        gained = len(finer.grid.coarse) / len(ensemble.grid.coarse)
        prospect = _prospect(
            finer, spread, step_error / gained**ensemble.plan.order + crowding / finer.samples
        )
        if gained > 1.2 and prospect < least:
            best, least = finer, prospect
    return best


def _prospect(ensemble: Ensemble, spread: Array, bias: Array) -> tuple[float, float]:
    """The error that the budget allows (but at least tol), and the further cost of getting there.

    `spread` is the sampling error of a single example.
    """
    tol, done = ensemble.request.tol, len(ensemble.fine)
    most = done + max(ensemble.affordable(), 0)
    error = float(np.maximum(bias + spread / np.sqrt(most * ensemble.samples), bias / _BIAS_SHARE).max())
    needed = most if error >= tol else float((spread / (tol - bias)).max()) ** 2 / ensemble.samples
    more = max(needed, min(most, effort.FIRST_REPLICAS)) - done
    return max(error, tol), more * ensemble.cost.time(ensemble.samples)


def _wanted(ensemble: Ensemble, summary: Summary) -> int:
    """How many replicas to add. None are spent on a sampling error that other errors dwarf."""
    tol, done = ensemble.request.tol, len(ensemble.fine)
    sampling, rest = summary.sampling[EG:], (summary.step + summary.sample_size)[EG:]
    allowed = np.where(rest < _BIAS_SHARE * tol, tol - rest, np.maximum(rest / 3, tol / 4))
    excess = float((sampling / allowed).max(initial=0))
    if excess <= 1:
        return 0
    count = np.clip(done * (excess**2 - 1) + 2, max(4, done // 4), 2 * done)
    return max(min(int(count), ensemble.affordable()), 0) // 2 * 2
