"""Batch learning in finite steps, and what it shares with the flows."""

import math
from abc import ABC, abstractmethod

import numpy as np

from dynrep.theory import Q_LIMIT, Array, ComputationError

from ..data import Task, length
from ..learner import DEEPEST, SHRINKAGE, OutOfRange, StudentState, Tick, hide_underflow, lift

MAX_FLOW_STEPS = 10**7
_STEPS_PER_CHECK = 10**4


def whole_epochs(t: float, epoch: float) -> int:
    """How many epochs have ended by time t, allowing for rounding in t."""
    return math.floor(t / epoch * (1 + 1e-12))


class BatchLearner:
    """Holds the `point`: J followed by its fields x, in float64.

    The fields follow the changes of J, so their rounding errors shrink with those changes. That keeps the
    signs of fields that approach 0.
    """

    def __init__(self, task: Task) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self.task, self.n = task, len(task.start)
        self.point = self._with_fields(task.start)
        self.hidden = 0
        self._peak = self.largest_G = 0.0

    def student(self) -> StudentState:
        return StudentState(self.point[: self.n], hidden=self.hidden, fields=self.point[self.n :])

    def rule_on(self, point: Array) -> Array:
        return self.task.model.rule(point[self.n :], self.task.examples.z)

    def mean_force(self, G: Array) -> Array:
        """The mean of ξG, with its fields."""
        self.largest_G = float(np.abs(G).max())
        if self.largest_G == 0:
            return np.zeros_like(self.point)
        return self._with_fields(self.task.examples.mean_input(G))

    def norm(self, point: Array) -> float:
        """The length of the part that is J."""
        return length(point[: self.n])

    def keep_in_range(self, t: float) -> float | None:
        """Keep the point within what floats can hold. If that changed it, return the factor on J."""
        size = self.norm(self.point)
        if not size * size <= Q_LIMIT:
            raise OutOfRange(t)
        if size * SHRINKAGE < self._peak or (self.hidden and size > self._peak):
            factor, self.hidden = hide_underflow(size, self.hidden)
            self.point, self._peak = self._with_fields(factor * self.point[: self.n]), factor * size
            return factor
        self._peak = max(self._peak, size)
        if 0 < self.largest_G * DEEPEST < size:
            fields = lift(self.point[self.n :], self.largest_G, 1e3)
            self.point = np.concatenate([self.point[: self.n], fields])
            return 1.0
        return None

    def _with_fields(self, vector: Array) -> Array:
        return np.concatenate([vector, self.task.examples.fields(vector)])


class Descent(BatchLearner):
    """Gradient descent: J += hη(mean ξG − γJ) once in each epoch of length h."""

    def __init__(self, task: Task, step: float) -> None:
        super().__init__(task)
        self._step, self._epochs = step, 0

    def advance(self, t: float, tick: Tick) -> None:
        model = self.task.model
        while self._epochs < whole_epochs(t, self._step):
            rate = self._step * self.gain * float(model.update.schedule(self._epochs * self._step))
            self._epochs += 1
            with np.errstate(all="ignore"):  # overflow shows in Q
                force = self.mean_force(self.rule_on(self.point))
                self.point = (1 - rate * model.update.gamma) * self.point + rate * force
                self.keep_in_range(self._epochs * self._step)
            tick(self._epochs * self._step)


class Flow(BatchLearner, ABC):
    """The flow dJ/dτ = mean ξG − γJ. In the time τ = ∫η dt it is the same for every schedule.

    Steps ignore the output times, which are interpolated.
    """

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.tau = 0.0
        """Where the last step ended."""
        self.t = self._wanted_tau = 0.0
        self._steps = 0

    @abstractmethod
    def step(self) -> None:
        """Try one step. If it is accurate enough, move `point` and `tau`."""

    @abstractmethod
    def resume(self, factor: float) -> None:
        """Update what is kept from the last step, after `point` was adjusted and J multiplied by `factor`."""

    @abstractmethod
    def interpolate(self, tau: float) -> StudentState:
        """The state at a τ within the last step."""

    def advance(self, t: float, tick: Tick) -> None:
        # These only date the steps, for the progress and for a divergence.
        knots = self.task.model.update.schedule.knots(t)
        times = np.union1d(np.linspace(self.t, t, 65), knots[knots > self.t])
        integrals = self.task.model.update.schedule.integral(times)
        taus = self._wanted_tau + self.gain * (integrals - integrals[0])
        self._wanted_tau = float(taus[-1])
        while self.tau < self._wanted_tau:
            self.t = float(np.interp(self.tau, taus, times))
            tick(self.t)
            with np.errstate(all="ignore"):  # a trial step may overflow, and is then refused
                if factor := self.keep_in_range(self.t):
                    self.resume(factor)
                self._check_stiffness()
                self.step()
        self.t = t

    def student(self) -> StudentState:
        return self.interpolate(self._wanted_tau) if self.tau else super().student()

    def _check_stiffness(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_PER_CHECK == 0 and self._steps * self._wanted_tau > MAX_FLOW_STEPS * self.tau:
            raise ComputationError(
                f"the batch flow is too stiff: {self._steps:,} steps reached only t = {self.t:.3g}; "
                "stop earlier, or set step for gradient descent with a fixed step"
            )
