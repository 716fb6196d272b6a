"""J, the threshold and the examples' fields: what gradient flow and epochs of finite size have in common."""

import math
from abc import ABC, abstractmethod

import numpy as np

from dynrep.theory import Array, Rule, UnitModel, fast_kernel, rule_over

from ..scheme import State
from .memory import Memory, most_rows
from .space import Sampling, Space, Vector, length

ROUNDING = 1e-13
"""A change of J by less than this share of it opens no direction."""

_PUSH = 0.03  # all the pushes that measure the response together, as a share of |J|
_TILE = 1024


class Weights(ABC):
    def __init__(self, model: UnitModel, sampling: Sampling, detail: float) -> None:
        """`detail` divides the size at which waiting kicks get a direction, and refines the memory."""
        student, self._model, self._pushes = model.student, model, sampling.spare
        self.space = space = Space(model, sampling)
        self.z, self.mass, self.time = space.z, space.mass, 0.0
        self._J = space.vector(*student.R0[0], student.b0, student.delta0**0.5)
        self._bias_eta = sampling.population.bias_eta
        self._detail = detail * (self._pushes / _PUSH or 1)
        bounded = most_rows(model, 0) < math.inf and not sampling.whole_past
        self._memory = Memory(model, space, detail) if bounded else None
        self.x = space.fields(self._J)

    @property
    def J(self) -> Array:
        """Its coordinates, of which the first M are R."""
        return self.space.weights(self._J.coordinates)

    @property
    def b(self) -> float:
        return float(self._J.coordinates[self.space.constant])

    @property
    def size(self) -> float:
        return length(self.J)

    @property
    def state(self) -> State:
        J, fields = self.J, self._model.teacher.fields
        return State.of_unit(self.time, J[:fields], length(J[fields:]) ** 2, self.b)

    @abstractmethod
    def advance(self, time: float) -> None:
        """Take one step, which ends at this time."""

    def observe(self) -> None:  # noqa: B027
        """Bring J and the fields up to date for reading."""

    def error(self) -> float:
        """Et."""
        return mean_of(self._model.metric.vector_address, self.x, self.z, self.mass)

    def fields(self) -> Array:
        return self.x

    def push(self, index: int, scale: float) -> None:
        """Move J a little in a spare direction: for its own size, or for `scale` if it has none."""
        change = np.zeros(self.space.basis.rank)
        change[self.space.spare][index] = _PUSH * (self.size or scale) / math.sqrt(self._pushes)
        self._J.coordinates += change
        self.space.basis.add_to(self.x, change)

    def _remember(self, kick: Array, opened: float, *others: Vector) -> None:
        """At the end of a step, given its kick's overlaps with the earlier rows, and any new coordinate."""
        if self._memory:
            overlaps = np.zeros(self.space.basis.rank)
            overlaps[: len(kick)] = kick
            if opened:
                overlaps[-2] = opened * self._model.alpha**0.5
            self._memory.record(self._J, overlaps, *others)

    def _rescale(self, factor: float) -> None:
        """Scale J, and not the threshold."""
        b = self.b
        self._J.coordinates *= factor
        self._J.coordinates[self.space.constant] = b
        self._J.kicks *= factor
        self.x = factor * self.x + (1 - factor) * b


def variables(state: State) -> tuple[float, float, float]:
    """(t, Q, R), as a rule or a rate uses them."""
    return state.variables


def breakpoint_count(rule: Rule) -> int:
    """How many G may have in x, at any state and for any label."""
    return len(rule.at(1.0, 1.0, 0.5).breakpoints(1.0))


@fast_kernel
def mean_of(function: int, x: Array, z: Array, mass: Array) -> float:
    """Of a function of x and z, given its `vector_address`."""
    room, total = np.empty(_TILE), 0.0
    for start in range(0, len(x), _TILE):
        weights = mass[start : start + _TILE]
        rule_over(function, x[start : start + _TILE], z[start : start + _TILE], room)
        for i in range(len(weights)):
            total += weights[i] * room[i]
    return total / len(x)
