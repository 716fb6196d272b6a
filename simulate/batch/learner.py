"""What the ways of batch learning share: the point that they move, and the forces on it."""

import math

import numpy as np

from dynrep.theory import Q_LIMIT, Array

from ..data import Task, squares
from ..learner import DEEPEST, SHRINKAGE, OutOfRange, StudentState, hide_underflow, lift
from .points import BIAS, HEAD, point_product, scaled

Forces = tuple[Array, Array]
"""G_i and G·g(x_i), each [K, example]."""


def whole_epochs(t: float, epoch: float) -> int:
    """How many epochs have ended by time t, allowing for rounding in t."""
    return math.floor(t / epoch * (1 + 1e-12))


class BatchLearner:
    """Holds the `point`, in float64. Its layout is in `points`.

    The fields follow the changes of J, so their rounding errors shrink with those changes. That keeps the
    signs of fields that approach 0.
    """

    def __init__(self, task: Task) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self.task, self.n, start = task, task.n, task.model.student.start
        self.point = self.with_fields(task.start, np.column_stack([start.b, np.zeros_like(start.a)]))
        self.hidden = 0
        self._peak = self.largest_G = 0.0
        self._radii = np.sqrt(squares(task.start)) if task.model.update.spherical else None

    def student(self) -> StudentState:
        return self.student_at(self.point)

    def student_at(self, point: Array) -> StudentState:
        J, fields = self.weights(point), self.products(point)
        return StudentState(J, point[:, BIAS], self.heads(point), hidden=self.hidden, fields=fields)

    def weights(self, point: Array) -> Array:
        return point[:, : self.n]

    def products(self, point: Array) -> Array:
        return point[:, self.n : BIAS]

    def fields(self, point: Array) -> Array:
        """x_i, which includes b_i."""
        biased = self.task.model.student.has_threshold
        return self.products(point) + point[:, BIAS, None] if biased else self.products(point)

    def heads(self, point: Array) -> Array:
        return np.asarray(self.task.model.student.start.a + point[:, HEAD])

    def forces_on(self, point: Array, t: float) -> Forces:
        return self.task.forces(t, self.weights(point), self.fields(point), self.heads(point))

    def pull(self, forces: Forces) -> tuple[Array, Array]:
        """The means of ξG_i, and [K, 2] of the forces on b and a, each times its rate."""
        student, G = self.task.model.student, forces[0]
        self.largest_G, outer = float(np.abs(G).max()), np.zeros((len(G), 2))
        for column, (eta, force) in enumerate(zip((student.bias_eta, student.head_eta), forces, strict=True)):
            if eta:
                outer[:, column] = eta * force.mean(axis=1)
        return self.task.examples.mean_inputs(G) if self.largest_G else np.zeros((len(G), self.n)), outer

    def mean_force(self, forces: Forces) -> Array:
        """The `pull`, as a change of the point."""
        pull = self.pull(forces)
        return self.with_fields(*pull) if self.largest_G or pull[1].any() else np.zeros_like(self.point)

    def white_noise(self) -> Array:
        """Random vectors with a variance of 1/N in each weight, as a change of the point."""
        return self.with_fields(self.task.noise_rng.standard_normal(self.task.start.shape) / self.n**0.5, 0.0)

    def norm(self, point: Array) -> float:
        return math.sqrt(point_product(point, point, self.task.eigenvalues))

    def constrained(self, point: Array) -> Array:
        """The point with each J_i scaled back to its sphere, if it has one."""
        if self._radii is None:
            return point
        sizes = np.sqrt(squares(self.weights(point)))
        return scaled(point, (self._radii / np.where((sizes > 0) & (sizes < math.inf), sizes, 1.0))[:, None])

    def keep_in_range(self, t: float) -> float | None:
        """Keep the point within what floats can hold. If that changed it, return the factor on it."""
        size = self.norm(self.point)
        if not size * size <= Q_LIMIT:
            raise OutOfRange(t)
        if size * SHRINKAGE < self._peak or (self.hidden and size > self._peak):
            factor, self.hidden = hide_underflow(size, self.hidden)
            self.point, self._peak = self.refreshed(self.point, factor), factor * size
            return factor
        self._peak = max(self._peak, size)
        if 0 < self.largest_G * DEEPEST < size:
            self.point = self.point.copy()
            self.products(self.point)[:] = lift(self.products(self.point), self.largest_G, 1e3)
            return 1.0
        return None

    def refreshed(self, point: Array, factor: float) -> Array:
        """factor × point, with its fields computed afresh."""
        return self.with_fields(factor * self.weights(point), factor * point[:, BIAS:])

    def with_fields(self, vectors: Array, outer: Array | float) -> Array:
        point = np.empty((len(vectors), self.n + len(self.task.examples) + 2))
        point[:, : self.n], point[:, BIAS:] = vectors, outer
        point[:, self.n : BIAS] = self.task.examples.fields(vectors)
        return point
