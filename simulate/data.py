"""What a run draws at random: the teacher, the start and the examples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Clusters, Model, Rule, UnitModel

from .packed.bits import Bits, pad, random_bits, unpack
from .packed.products import ROW_MULTIPLE, fields_of, weighted_sum

TEST_EXAMPLES = 10_000
"""At α = ∞, Et and the fields are measured on this many examples that learning never sees."""


@dataclass(frozen=True)
class Examples:
    """Inputs ξ = s + shift × centre, with the signs s as `bits`, which may end in a few spare rows."""

    bits: Bits
    n: int
    y: Array
    """[M, examples]: the teacher's fields."""
    z: Array
    shifts: Array
    """±m for clusters, and otherwise 0."""
    centre: Array | None = None
    """For clusters, the unit vector B."""

    def __len__(self) -> int:
        return len(self.z)

    def fields(self, vector: NDArray[Any]) -> Array:
        """vector·ξ for each example."""
        fields = _fields(self.bits, vector)[: len(self)]
        return fields if self.centre is None else fields + self.shifts * inner(self.centre, vector)

    def mean_input(self, factors: Array) -> Array:
        """The mean over the examples of factor × ξ."""
        total = weighted_sum(self.bits, factors)[: self.n]
        if self.centre is not None:
            total += inner(factors, self.shifts) * self.centre
        return total / len(self)

    def squared_lengths(self) -> Array:
        """ξ·ξ for each example."""
        lengths: Array = self.n + self.shifts * (2 * self.y[0] - self.shifts)
        return lengths

    def inputs(self) -> NDArray[Any]:
        """[examples, N]: int8, or float64 for clusters."""
        signs = unpack(self.bits[: len(self)], self.n)
        return signs if self.centre is None else signs + np.outer(self.shifts, self.centre)


@dataclass(frozen=True)
class Task:
    """One run's learning problem."""

    model: UnitModel
    teacher: Array
    """[M, N]: orthonormal vectors."""
    start: Array
    examples: Examples
    """The training set, or at α = ∞ the test examples."""
    rng: np.random.Generator
    """For the order of presentation, the members of a batch, or at α = ∞ the fresh examples."""
    noise_rng: np.random.Generator
    """For the temperature."""

    def state(self, t: float, J: Array) -> tuple[float, float, float]:
        """t, Q and R, which a rule or a rate may use."""
        return t, inner(J, J), inner(J, self.teacher[0])

    def rule_at(self, t: float, J: Array) -> Rule:
        rule = self.model.rule
        return rule.at(*self.state(t, J)) if rule.stateful else rule

    def feedback(self, t: float, J: Array) -> float:
        """The factor on the scheduled rate that depends on Q and R."""
        feedback = self.model.update.feedback
        return 1.0 if feedback is None else float(feedback(*self.state(t, J)))


def uses_state(model: Model) -> bool:
    """Whether the rule uses t, Q or R, or the rate uses Q or R."""
    return model.rule.stateful or model.update.feedback is not None


def example_count(model: Model, n: int) -> int:
    return TEST_EXAMPLES if math.isinf(model.alpha) else max(1, round(model.alpha * n))


def draw_task(model: Model, n: int, seed: int, run: int) -> Task:
    """Draw from child `run` of the seed. The data do not depend on how the model learns."""
    assert isinstance(model, UnitModel)  # `engine.refusal` has seen to that
    child = np.random.SeedSequence(seed, spawn_key=(run,))
    data_rng, order_rng, noise_rng = map(np.random.default_rng, child.spawn(3))
    directions = _orthonormal(data_rng.standard_normal((model.teacher.fields + 1, n)))
    lengths = np.array([*model.student.R0[0], math.sqrt(model.student.delta0)])
    start, teacher = (lengths[:, None] * directions).sum(axis=0), directions[:-1]
    examples = draw_examples(model, teacher, example_count(model, n), data_rng)
    return Task(model, teacher, start, examples, order_rng, noise_rng)


def draw_examples(model: Model, teacher: Array, count: int, rng: np.random.Generator) -> Examples:
    n = teacher.shape[1]
    bits = random_bits(-(-count // ROW_MULTIPLE) * ROW_MULTIPLE, n, rng)
    y = np.array([_fields(bits, vector)[:count] for vector in teacher])
    if not isinstance(model.teacher, Clusters):
        return Examples(bits, n, y, np.ascontiguousarray(model.teacher.label(y, rng), float), np.zeros(count))
    clusters = rng.choice([-1.0, 1.0], count)
    shifts = model.teacher.mean * clusters
    return Examples(bits, n, y + shifts, model.teacher.noisy(clusters, rng), shifts, teacher[0])


def inner(left: Array, right: Array) -> float:
    """A dot product without BLAS, whose own threads would compete with ours and change the rounding."""
    return float(np.einsum("i,i", left, right))


def length(vector: Array) -> float:
    return math.sqrt(inner(vector, vector))


def _orthonormal(vectors: Array) -> Array:
    """By Gram–Schmidt, in place."""
    for index, vector in enumerate(vectors):
        for earlier in vectors[:index]:
            vector -= inner(vector, earlier) * earlier
        vector /= length(vector)
    return vectors


def _fields(bits: Bits, vector: NDArray[Any]) -> Array:
    # A power of two brings the vector into float32's range without rounding.
    unit = math.ldexp(0.5, math.frexp(np.abs(vector).max())[1])
    fields = fields_of(bits, pad(vector / unit))
    fields *= unit
    return fields
