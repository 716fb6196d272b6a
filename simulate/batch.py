"""Batch learning in finite steps, and the clock and interpolation that its flows share."""

import math
from abc import ABC, abstractmethod

import numpy as np

from dynrep.theory import Q_LIMIT, Array, ComputationError

from .examples import Task, inner, length
from .learner import OutOfRange, Student, Tick, hide_underflow

MAX_FLOW_STEPS = 10**7
_PACE_CHECK_STEPS = 10**4
_REFRESH_SHRINKAGE = 16


def whole_epochs(t: float, epoch: float) -> int:
    """How many epochs have ended by time t, allowing for rounding in t."""
    return math.floor(t / epoch * (1 + 1e-12))


class Descent:
    """Gradient descent: J += hη(mean ξG − γJ) once in each epoch of length h."""

    def __init__(self, task: Task, step: float) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self._task, self._step, self._epochs = task, step, 0
        self._move_to(task.start, 0)

    def advance(self, t: float, tick: Tick) -> None:
        model, examples = self._task.model, self._task.examples
        while self._epochs < whole_epochs(t, self._step):
            rate = self._step * self.gain * float(model.schedule(self._epochs * self._step))
            self._epochs += 1
            with np.errstate(all="ignore"):  # overflow shows in Q
                pull = examples.mean_input(model.rule(self._x, examples.z))
                J = self._J + rate * (pull - model.gamma * self._J)
                if not inner(J, J) <= Q_LIMIT:
                    raise OutOfRange(self._epochs * self._step)
            self._move_to(J, self._hidden)
            tick(self._epochs * self._step)

    def student(self) -> Student:
        return Student(self._J, hidden=self._hidden, fields=self._x)

    def _move_to(self, J: Array, hidden: int) -> None:
        shift, self._hidden = hide_underflow(float(np.abs(J).max()), hidden)
        self._J = shift * J
        self._x = self._task.examples.fields(self._J)


class Flow(ABC):
    """The flow dJ/dτ = mean ξG − γJ. In the time τ = ∫η dt it is the same for every schedule.

    A point is J followed by its fields x, in float64. The fields follow the changes of J, so that their
    rounding errors shrink with those changes. Steps ignore the output times, which are interpolated.
    """

    def __init__(self, task: Task) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self.task, self.n = task, len(task.start)
        self.point = self.with_fields(task.start)
        self.tau = 0.0
        """Where the last step ended."""
        self.hidden = 0
        self.t = 0.0
        self._wanted_tau, self._steps, self._peak = 0.0, 0, 0.0

    @abstractmethod
    def step(self) -> None:
        """Try one step. If it is accurate enough, move `point` and `tau`."""

    @abstractmethod
    def rescale(self, factor: float) -> None:
        """Multiply whatever is kept from the last step, which is proportional to J."""

    @abstractmethod
    def interpolate(self, back: float) -> Student:
        """The state at τ = `tau` − back, within the last step."""

    def advance(self, t: float, tick: Tick) -> None:
        times = np.linspace(self.t, t, 65)
        integrals = self.task.model.schedule.integral(times)
        taus = self._wanted_tau + self.gain * (integrals - integrals[0])
        self._wanted_tau = float(taus[-1])
        while self.tau < self._wanted_tau:
            self.t = float(np.interp(self.tau, taus, times))
            tick(self.t)
            with np.errstate(all="ignore"):  # a trial step may overflow, and is then refused
                self._keep_in_range()
                self._check_pace()
                self.step()
        self.t = t
        if not length(self.student().weights) <= math.sqrt(Q_LIMIT):
            raise OutOfRange(t)

    def student(self) -> Student:
        return self.interpolate(self.tau - self._wanted_tau)

    def with_fields(self, vector: Array) -> Array:
        return np.concatenate([vector, self.task.examples.fields(vector)])

    def velocity_at(self, J: Array, G: Array) -> Array:
        """The rate of change of a point, given the value of the rule on each example."""
        return self.with_fields(self.task.examples.mean_input(G) - self.task.model.gamma * J)

    def norm(self, point: Array) -> float:
        """The length of the part that is J."""
        return length(point[: self.n])

    def _keep_in_range(self) -> None:
        size = self.norm(self.point)
        if not size * size <= Q_LIMIT:
            raise OutOfRange(self.t)
        if size * _REFRESH_SHRINKAGE < self._peak or (self.hidden and size > self._peak):
            # The fields still carry the rounding errors of a much larger J.
            factor, self.hidden = hide_underflow(size, self.hidden)
            self.point = self.with_fields(factor * self.point[: self.n])
            self.rescale(factor)
            self._peak = size * factor
        else:
            self._peak = max(self._peak, size)

    def _check_pace(self) -> None:
        self._steps += 1
        if self._steps % _PACE_CHECK_STEPS == 0 and self._steps * self._wanted_tau > MAX_FLOW_STEPS * self.tau:
            raise ComputationError(
                f"the batch flow is too stiff: {self._steps:,} steps reached only t = {self.t:.3g}; "
                "stop earlier, or set step for gradient descent with a fixed step"
            )
