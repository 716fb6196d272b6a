"""Drawing examples, so that sampling neither misses rare ones that matter nor breaks a symmetry."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from dynrep.theory import Array, Indices, Model, random_net, uniforms

from ..scheme import State
from ..sensitivity import forces
from .images import images_of

_PROBES = 2048
_RARE = 0.02
"""If the rule acts on under this share of the examples, ⟨|G|⟩²/⟨G²⟩, they get half of the sample."""

_CELLS = np.r_[0, ndtr(np.linspace(-7.5, 7.5, 63)), 1]
"""Of each uniform, for importance sampling. They reach as far into the tails as a float can tell from 1."""


class Examples(NamedTuple):
    y: Array  # [teacher field, example]
    z: Array
    start: Array
    """[unit, example]: the standard normals of J(0) − R₀B."""
    mass: Array
    """The importance weight, whose mean is 1."""

    def fields(self, state: State) -> Array:
        """[unit, example]: x at the start, or in a state that knows nothing of these examples."""
        return np.asarray(state.R @ self.y + state.root @ self.start + state.b[:, None])


class Population:
    """An example is a point of the unit cube. Its second uniform and its last K − 1 are the start's."""

    def __init__(self, model: Model, *later: State) -> None:
        """Examples matter if the rule acts on them, at the start or in the `later` states."""
        self.start = State(0.0, *model.student.start)
        self._model, self._states, self._images = model, [self.start, *later], images_of(model)
        own = model.teacher.uniform_count(model.mirrored)
        self.dimensions = own + model.student.units
        self._starts = np.r_[1, own + 1 : self.dimensions]
        points = uniforms(random_net(_PROBES, self.dimensions, np.random.default_rng(0)).points())
        self._probes = points, self._plain(points)

    def signal(self, examples: Examples) -> Array:
        """y without the directions in which a symmetry keeps R at 0, so that no noise can move it there."""
        return (
            examples.y if self._model.student.activation else np.asarray(self._model.projector @ examples.y)
        )

    @property
    def bias_eta(self) -> float:
        """The threshold's rate, likewise."""
        student = self._model.student
        return student.bias_eta if student.activation or not self._model.threshold_stays_zero else 0.0

    @property
    def copies(self) -> int:
        """How many images each example has, itself included."""
        return len(self._images)

    def originals(self, samples: int) -> int:
        """The power of two that gives about so many examples with their images."""
        return 1 << round(math.log2(samples / self.copies))

    @property
    def equally_likely(self) -> bool:
        return self._chances is None

    def draw(self, points: Array) -> Examples:
        """From [dimension, example] uniforms. The images, if any, follow."""
        mass = np.ones(points.shape[1])
        if self._chances is not None:
            points, masses = zip(*map(_stretched, points, self._chances), strict=True)  # type: ignore[assignment]
            mass = np.prod(masses, axis=0)
        y, z, start, _ = self._plain(np.asarray(points))
        start, mass = (np.tile(values, self.copies) for values in (start, mass / mass.mean()))
        images = [(matrix @ y, sign * z) for matrix, sign in self._images]
        y, z = (np.hstack(parts) for parts in zip(*images, strict=True))
        return Examples(y, z, start, mass)

    def _plain(self, points: Array) -> Examples:
        y, z = self._model.teacher.sample(np.delete(points, self._starts, axis=0), self._model.mirrored)
        return Examples(y, z, ndtri(points[self._starts]), np.ones(len(z)))

    def _power(self, examples: Examples, state: State) -> Array:
        """G² for Gaussian fields, relative to the largest."""
        G = np.abs(forces(self._model, state, examples.fields(state), examples.z)).max(axis=0)
        return np.asarray((G / (G.max() or 1.0)) ** 2)

    def is_rare(self, state: State) -> bool:
        power = self._power(self._probes[1], state)
        return bool(np.sqrt(power).sum() ** 2 <= _RARE * _PROBES * power.sum())

    @cached_property
    def _chances(self) -> list[Array] | None:
        """For each uniform, the chance to draw from each cell: half its width, and half its share of ⟨G²⟩."""
        states, points, widths = list(filter(self.is_rare, self._states)), self._probes[0], np.diff(_CELLS)
        chances = []
        for dimension in range(self.dimensions if states else 0):
            wide = points.copy()
            wide[dimension], mass = _stretched(points[dimension], np.full(len(widths), 1 / len(widths)))
            cells, examples = (points[dimension] * len(widths)).astype(int), self._plain(wide)
            found = [np.bincount(cells, mass * self._power(examples, state), len(widths)) for state in states]
            shares = sum((each / each.sum() for each in found if each.any()), 1e-9 * widths)
            shares = np.convolve(shares, [0.2, 1, 0.2], "same")  # a cell that is active in part may be missed
            chances.append((widths + shares / shares.sum()) / 2)
        return chances or None


def _stretched(points: Array, chances: Array) -> tuple[Array, Array]:
    """Uniforms moved so that they fall in each cell with its chance, and their importance weights."""
    edges = np.r_[0, np.cumsum(chances)]
    cells = np.minimum(np.searchsorted(edges, points) - 1, len(chances) - 1)
    return np.minimum(np.interp(points, edges, _CELLS), 1 - 2**-53), np.diff(_CELLS)[cells] / chances[cells]


def resampled(mass: Array, count: int, rng: np.random.Generator) -> Indices:
    """`count` examples, chosen in proportion to their mass by systematic sampling."""
    running = np.cumsum(mass)
    places = (np.arange(count) + rng.random()) / count * running[-1]
    return np.asarray(np.searchsorted(running[:-1], places))
