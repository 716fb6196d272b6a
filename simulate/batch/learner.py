"""What the ways of batch learning share: the point that they move, and the forces on it."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, Array

from ..data import Task, length
from ..learner import DEEPEST, SHRINKAGE, OutOfRange, StudentState, hide_underflow, lift


def whole_epochs(t: float, epoch: float) -> int:
    """How many epochs have ended by time t, allowing for rounding in t."""
    return math.floor(t / epoch * (1 + 1e-12))


class BatchLearner:
    """Holds the `point`: J, then J·ξ for each example, then the threshold b, in float64.

    The fields follow the changes of J, so their rounding errors shrink with those changes. That keeps the
    signs of fields that approach 0.
    """

    def __init__(self, task: Task) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self.task, self.n = task, len(task.start)
        self.point = self._with_fields(task.start, task.model.student.b0)
        self.hidden = 0
        self._peak = self.largest_G = 0.0
        self._radius = length(task.start) if task.model.update.spherical else None

    def student(self) -> StudentState:
        return self.student_at(self.point)

    def student_at(self, point: Array) -> StudentState:
        return StudentState(point[: self.n], hidden=self.hidden, fields=self.fields(point), bias=point[-1])

    def fields(self, point: Array) -> Array:
        """x, which includes b."""
        x: Array = point[self.n : -1] + point[-1] if point[-1] else point[self.n : -1]
        return x

    def rule_on(self, point: Array, t: float) -> Array:
        return self.task.rule_at(t, point[: self.n])(self.fields(point), self.task.examples.z)

    def mean_force(self, G: Array) -> Array:
        """The mean of ξG, with its fields, and the force on b."""
        self.largest_G = float(np.abs(G).max())
        if self.largest_G == 0:
            return np.zeros_like(self.point)
        bias_eta = self.task.model.student.bias_eta
        return self._with_fields(self.task.examples.mean_input(G), bias_eta and bias_eta * G.mean())

    def white_noise(self) -> Array:
        """A random vector with a variance of 1/N in each weight, as a change of the point."""
        return self._with_fields(self.task.noise_rng.standard_normal(self.n) / math.sqrt(self.n), 0.0)

    def norm(self, point: Array) -> float:
        """The length of J and b together."""
        return math.hypot(length(point[: self.n]), point[-1])

    def constrained(self, point: Array) -> Array:
        """The point with J scaled back to its sphere, if it has one."""
        if self._radius is None or not 0 < (size := length(point[: self.n])) < math.inf:
            return point
        return scaled(point, self._radius / size)

    def keep_in_range(self, t: float) -> float | None:
        """Keep the point within what floats can hold. If that changed it, return the factor on J and b."""
        size = self.norm(self.point)
        if not size * size <= Q_LIMIT:
            raise OutOfRange(t)
        if size * SHRINKAGE < self._peak or (self.hidden and size > self._peak):
            factor, self.hidden = hide_underflow(size, self.hidden)
            self.point, self._peak = self.refreshed(self.point, factor), factor * size
            return factor
        self._peak = max(self._peak, size)
        if 0 < self.largest_G * DEEPEST < size:
            fields = lift(self.point[self.n : -1], self.largest_G, 1e3)
            self.point = np.concatenate([self.point[: self.n], fields, self.point[-1:]])
            return 1.0
        return None

    def refreshed(self, point: Array, factor: float) -> Array:
        """factor × point, with its fields computed afresh."""
        return self._with_fields(factor * point[: self.n], factor * point[-1])

    def _with_fields(self, vector: Array, bias: float) -> Array:
        point = np.empty(self.n + len(self.task.examples) + 1)
        point[: self.n], point[self.n : -1], point[-1] = vector, self.task.examples.fields(vector), bias
        return point


def scaled(point: Array, factor: float) -> Array:
    """The point with J multiplied by `factor`, and b as it was."""
    result = factor * point
    result[-1] = point[-1]
    return result


def decay_of(point: Array, gamma: float) -> Array:
    """γJ as a change of the point. Decay does not act on b."""
    decay = gamma * point
    decay[-1] = 0
    return decay
