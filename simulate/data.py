"""What a run draws at random: the teacher, the start and the examples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Model, PerceptronModel

from .packed.bits import Bits, pad, random_bits
from .packed.products import ROW_MULTIPLE, fields_of, weighted_sum

TEST_EXAMPLES = 10_000
"""At α = ∞, Et and the fields are measured on this many examples that learning never sees."""


@dataclass(frozen=True)
class Examples:
    """Inputs with their teacher fields. `bits` may end in a few spare rows."""

    bits: Bits
    n: int
    y: Array
    z: Array

    def __len__(self) -> int:
        return len(self.z)

    def fields(self, vector: NDArray[Any]) -> Array:
        """vector·ξ for each example."""
        return _fields(self.bits, vector)[: len(self)]

    def mean_input(self, factors: Array) -> Array:
        """The mean over the examples of factor × ξ."""
        return weighted_sum(self.bits, factors)[: self.n] / len(self)


@dataclass(frozen=True)
class Task:
    """One run's learning problem."""

    model: PerceptronModel
    teacher: Array
    start: Array
    examples: Examples
    """The training set, or at α = ∞ the test examples."""
    rng: np.random.Generator
    """For the order of presentation, or at α = ∞ for the fresh examples."""


def example_count(model: Model, n: int) -> int:
    return TEST_EXAMPLES if math.isinf(model.alpha) else max(1, round(model.alpha * n))


def draw_task(model: Model, n: int, seed: int, run: int) -> Task:
    """Draw from child `run` of the seed. The data do not depend on how the model learns."""
    assert isinstance(model, PerceptronModel)  # `engine.refusal` has seen to that
    child = np.random.SeedSequence(seed, spawn_key=(run,))
    data_rng, order_rng = map(np.random.default_rng, child.spawn(2))
    teacher = _unit(data_rng.standard_normal(n))
    across = data_rng.standard_normal(n)
    across = _unit(across - inner(across, teacher) * teacher)
    start = model.student.r0 * teacher + math.sqrt(model.student.delta0) * across
    examples = draw_examples(model, teacher, example_count(model, n), data_rng)
    return Task(model, teacher, start, examples, order_rng)


def draw_examples(model: Model, teacher: Array, count: int, rng: np.random.Generator) -> Examples:
    bits = random_bits(-(-count // ROW_MULTIPLE) * ROW_MULTIPLE, len(teacher), rng)
    y = _fields(bits, teacher)[:count]
    return Examples(bits, len(teacher), y, np.ascontiguousarray(model.teacher.label(y, rng), np.float64))


def inner(left: Array, right: Array) -> float:
    """A dot product without BLAS, whose own threads would compete with ours and change the rounding."""
    return float(np.einsum("i,i", left, right))


def length(vector: Array) -> float:
    return math.sqrt(inner(vector, vector))


def _unit(vector: Array) -> Array:
    return vector / length(vector)


def _fields(bits: Bits, vector: NDArray[Any]) -> Array:
    # A power of two brings the vector into float32's range without rounding.
    unit = math.ldexp(0.5, math.frexp(np.abs(vector).max())[1])
    fields = fields_of(bits, pad(vector / unit))
    fields *= unit
    return fields
