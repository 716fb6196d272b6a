"""The one loop that integrates in time: through the schedule's jumps, to the outputs, until an ending.

A `Stepper` takes the steps. `lsoda` has one for a few unknowns, and the closures have their own.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from dynrep.theory import Q_LIMIT, Array, Progress, Schedule

from .budget import Budget

LOG_NORM_LIMIT = math.log(Q_LIMIT) / 2
SUDDEN = 1e11
"""Past this |d ln√Q/dt| times the time elapsed, a step is near the rounding of the time."""

Output = TypeVar("Output")


class Ending(Enum):
    """Why stepping stops before the last time."""

    DIVERGED = auto()
    COLLAPSED = auto()
    """J reaches 0, as batch learning with a discontinuous rule can in a finite time."""
    AT_REST = auto()
    """The rest of the curve is known without steps."""


class Stop(NamedTuple):
    ending: Ending
    time: float


class Step(NamedTuple):
    """Where a step ended."""

    t: float
    elapsed: float
    """Since the stepper's clock last started from 0."""
    log_norm: float
    growth: float
    """d ln√Q/dt."""


class Stepper(Protocol[Output]):
    def steps(self, start: float, stop: float) -> Iterator[Step]:
        """Advance between two times at which η may jump. The first item is the state at `start`."""

    def time_of_limit(self) -> float:
        """When ln√Q passed `LOG_NORM_LIMIT` in the last step."""

    def early_stop(self) -> Stop | None:
        """An ending that only this stepper can see."""

    def outputs(self, times: Array) -> list[Output]:
        """The results at times within the last step, or after it once stepping has stopped."""


@dataclass
class Solution(Generic[Output]):
    outputs: list[Output] = field(default_factory=list)
    """One for each output time before any divergence."""
    steps: int = 0
    stop: Stop | None = None

    def time_of(self, ending: Ending) -> float:
        """It is inf if the solution did not end that way."""
        return self.stop.time if self.stop and self.stop.ending is ending else math.inf

    @property
    def diverged_at(self) -> float | None:
        return self.stop.time if self.stop and self.stop.ending is Ending.DIVERGED else None

    @property
    def events(self) -> dict[str, float]:
        time = self.time_of(Ending.COLLAPSED)
        return {"J = 0, which counts as an error of ½": time} if time < math.inf else {}


def integrate(
    stepper: Stepper[Output], schedule: Schedule, times: Array, budget: Budget, progress: Progress
) -> Solution[Output]:
    """The stepper must charge its work to the `budget`."""
    solution, end = Solution[Output](), float(times[-1])
    corners = [0.0, *schedule.breakpoints(end).tolist(), end]
    for step in (step for piece in pairwise(corners) for step in stepper.steps(*piece)):
        solution.steps += step.elapsed > 0
        solution.stop = _divergence(stepper, step) or stepper.early_stop()
        if solution.stop:
            due = np.searchsorted(times, solution.time_of(Ending.DIVERGED))
        else:
            due = np.searchsorted(times, step.t, side="right")
        del solution.outputs[due:]  # a divergence may be dated before this step
        if due > len(solution.outputs):
            solution.outputs += stepper.outputs(times[len(solution.outputs) : due])
        if solution.stop or step.t >= end:
            break
        budget.check(step.t / end)
        progress(step.t / end)
    return solution


def _divergence(stepper: Stepper[Output], step: Step) -> Stop | None:
    """Q has passed its limit, or is blowing up in a finite time."""
    if not math.isfinite(step.log_norm) or (step.growth * step.elapsed > SUDDEN and step.log_norm > 0):
        return Stop(Ending.DIVERGED, step.t)
    if step.log_norm > LOG_NORM_LIMIT and step.growth > 0:
        return Stop(Ending.DIVERGED, stepper.time_of_limit())
    return None
