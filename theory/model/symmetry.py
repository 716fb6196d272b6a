"""The symmetries of a start, which learning keeps for ever at N = ∞.

A symmetry permutes the units and the teacher's fields, and may change the signs of these, of the output
and of the label. So it permutes vertices 2n and 2n + 1, which stand for the nth of them and its negative.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array, Indices
from ..numerics.automorphisms import Graph, orbits
from .students.activation import Activation
from .students.base import OrderParameters, Student
from .teachers.base import Teacher
from .teachers.committee import Committee

_OUTPUT, _LABEL, _FIRST_FIELD = 0, 1, 2
"""The teacher's other fields follow, and then the units."""
_SIGNS = np.array([1.0, -1.0])
_BITS = 44
"""Entries of the start that agree in so many bits are equal. The rest may be rounding."""


class Orbits(NamedTuple):
    """Which entries of an array the symmetries tie to each other."""

    orbit: Indices
    """A number from 0, which tied entries share."""
    sign: Array
    """An entry is this times its orbit's value. It is 0 where the entry must vanish."""

    @property
    def trivial(self) -> bool:
        return bool(self.sign.all() and len(set(self.orbit.flat)) == self.orbit.size)

    def average(self, values: Array) -> Array:
        """The nearest symmetric array. It may have further leading axes."""
        order = self.orbit.argsort(axis=None)
        _, firsts, place, sizes = np.unique(self.orbit.flat[order], True, True, True)
        signed = (values * self.sign).reshape(*values.shape[: values.ndim - self.orbit.ndim], self.orbit.size)
        means = np.add.reduceat(signed[..., order], firsts, axis=-1) / sizes
        return np.asarray(means[..., place[order.argsort()].reshape(self.orbit.shape)] * self.sign + 0.0)


@dataclass(frozen=True, eq=False)
class Symmetry:
    student: Student
    generators: list[Indices]
    thermal: bool

    @cached_property
    def pairs(self) -> Orbits:
        """[K, M + K]: of a unit with a teacher's field, or with a unit."""
        units, fields = self.student.start.R.shape
        images = []
        for target, sign in map(_signed, self.generators):
            target, sign = target[_FIRST_FIELD:] - _FIRST_FIELD, sign[_FIRST_FIELD:]
            row = (target[fields:, None] - fields) * (fields + units)
            images.append((row + target, sign[fields:, None] * sign))
        return _orbits(images, (units, fields + units))

    @cached_property
    def overlaps(self) -> Orbits:
        """[K, M]: the part of `pairs` that R has."""
        return Orbits(*(part[:, : self.student.start.R.shape[1]] for part in self.pairs))  # type: ignore[arg-type]

    @cached_property
    def heads(self) -> Orbits:
        """[K]: of the output weights."""
        odd = _parity(self.student.activation) < 0
        return _orbits(
            [(t, out * s ** (1 if odd else 0)) for t, s, out in self._on_units], (self.student.units,)
        )

    @cached_property
    def biases(self) -> Orbits:
        """[K]."""
        return _orbits([(target, sign) for target, sign, _ in self._on_units], (self.student.units,))

    @property
    def _on_units(self) -> list[tuple[Indices, Array, float]]:
        """For each generator: the units' images and signs, and the sign of the output."""
        units = self.student.units
        return [
            (t[-units:] - (len(t) - units), s[-units:], s[_OUTPUT]) for t, s in map(_signed, self.generators)
        ]

    @cached_property
    def twins(self) -> Indices:
        """[K]: the first unit that stays identical to each. Thermal noise parts them."""
        if self.thermal:
            return np.arange(self.student.units)
        _, _, a, b = self.student.start
        rows = _rounded(np.column_stack([self.student.Q0, a, b]))  # equal rows of Q mean equal J
        return np.asarray((rows == rows[:, None]).all(axis=2).argmax(axis=1))

    @cached_property
    def multiples(self) -> tuple[Indices, Array]:
        """[K]: the first unit of which each stays a multiple, in J, a and b, and the factor.

        Besides twins, these are the multiples c for which g(cx) = c·g(x).
        """
        (R, _, a, b), g, factors = self.student.start, self.student.activation, np.ones(self.student.units)
        if g is None or self.thermal:
            return self.twins, factors
        rows = np.column_stack([self.student.Q0, R, a, b])
        with np.errstate(all="ignore"):
            ratios = np.where(np.outer(a, a) != 0, a[:, None] / a, 1.0)
        allowed = (np.abs(ratios) == 1) | (g.degree == 1)
        allowed &= (ratios > 0) | g.odd
        scaled = np.isclose(rows[:, None], ratios[..., None] * rows, 2.0**-_BITS, 0).all(axis=2)
        firsts = (allowed & scaled).argmax(axis=1)
        return firsts, ratios[np.arange(len(a)), firsts]

    @cached_property
    def trivial(self) -> bool:
        """Whether `project` changes nothing that learning moves."""
        heads, biases = self.student.head_eta, self.student.bias_eta
        return (
            self.pairs.trivial and (not heads or self.heads.trivial) and (not biases or self.biases.trivial)
        )

    def project(self, state: OrderParameters) -> OrderParameters:
        """The nearest symmetric state. It serves their rates too."""
        both = self.pairs.average(np.concatenate([state.R, state.Delta], axis=-1))
        R, Delta = np.split(both, [state.R.shape[-1]], axis=-1)
        return OrderParameters(
            R, (Delta + Delta.mT) / 2, self.heads.average(state.a), self.biases.average(state.b)
        )


@lru_cache(16)
def symmetry_of(teacher: Teacher, student: Student, thermal: bool) -> Symmetry:
    fields = teacher.fields

    def allowed(permutation: Indices) -> bool:
        target, sign = _signed(permutation)
        own = slice(_FIRST_FIELD, _FIRST_FIELD + fields)
        matrix = sign[own, None] * np.eye(fields)[target[own] - _FIRST_FIELD]
        # A map that reverses R holds it at 0, so a rule that uses R matters only there.
        reverses = bool(sign[_FIRST_FIELD] != sign[own.stop])
        x_sign, z_sign = int(sign[_OUTPUT]), int(sign[_LABEL])
        return student.has_symmetry(x_sign, z_sign, reverses) and (
            isinstance(teacher, Committee) or teacher.has_symmetry(matrix, z_sign, student.rule.sign_only)
        )

    graph = Graph(
        _edges(teacher, student), allowed, judged=2 * (_FIRST_FIELD + fields + student.rule.stateful)
    )
    unchanged = graph.colours([2 * _OUTPUT, 2 * _LABEL])
    generators = graph.generators(unchanged)
    for x_sign, z_sign in (-1, -1), (-1, 1), (1, -1):
        if any(student.has_symmetry(x_sign, z_sign, orthogonal) for orthogonal in (False, True)):
            changed = graph.colours([2 * _OUTPUT + (x_sign < 0), 2 * _LABEL + (z_sign < 0)])
            if (found := graph.mapping(unchanged, changed)) is not None:
                generators.append(found)
    return Symmetry(student, generators, thermal)


def _edges(teacher: Teacher, student: Student) -> Array:
    """A number for each pair of vertices, which a symmetry must keep."""
    R, _, a, b = student.start
    size = _FIRST_FIELD + sum(R.shape)
    fields, units = np.split(np.arange(_FIRST_FIELD, size), [teacher.fields])
    overlaps = np.zeros((size, size))
    overlaps[np.ix_(units, fields)], overlaps[np.ix_(units, units)] = R, student.Q0
    edges = _rounded(overlaps)[:, None, :, None] * np.outer(_SIGNS, _SIGNS)[:, None]
    lengths, biases, sides = _rounded(overlaps.diagonal()), np.zeros((size, 2)), np.zeros((size, 2))
    biases[units] = np.outer(_rounded(b), _SIGNS)
    layers = [(units, _OUTPUT, _rounded(a), student.activation)]
    if isinstance(teacher, Committee):
        layers.append((fields, _LABEL, np.ones(len(fields)), teacher.activation))
    for layer, total, weights, activation in layers:
        parity = _parity(activation)
        edges[layer, :, total, :] = weights[:, None, None] * np.outer([1, parity or 1], _SIGNS)
        sides[layer] = _SIGNS * (parity == 0)
    # Ranks leave room for further colours: the negative ones, below.
    ranks = np.unique(edges, return_inverse=True)[1].reshape(2 * size, 2 * size) + 0.0
    ranks += (ranks.max() + 1) * ranks.T
    kinds = np.minimum(np.arange(size), _FIRST_FIELD) + (np.arange(size) >= units[0])
    traits = list(
        zip(kinds.repeat(2).tolist(), lengths.repeat(2).tolist(), biases.flat, sides.flat, strict=True)
    )
    vertex = np.arange(2 * size)
    ranks[vertex, vertex ^ 1], ranks[vertex, vertex] = -1, [-2 - traits.index(own) for own in traits]
    return np.asarray(ranks, float)


def _parity(activation: Activation | None) -> int:
    """g(−x)/g(x), or 0 if that is not constant."""
    return -1 if activation is None or activation.odd else int(activation.even)


def _rounded(values: Array) -> Array:
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.round(fraction * 2.0**_BITS), exponent - _BITS))


def _signed(permutation: Indices) -> tuple[Indices, Array]:
    """The image of each unit or field, and its sign."""
    return permutation[::2] // 2, _SIGNS[permutation[::2] % 2]


def _orbits(images: list[tuple[Indices, Array]], shape: tuple[int, ...]) -> Orbits:
    """From each generator's images and signs of the entries."""
    permutations = [((2 * target + (sign < 0))[..., None] ^ [0, 1]).ravel() for target, sign in images]
    least = orbits(permutations, 2 * int(np.prod(shape)))
    orbit = np.unique(least[::2] // 2, return_inverse=True)[1]
    return Orbits(orbit.reshape(shape), np.sign(least[1::2] - least[::2] + 0.0).reshape(shape))
