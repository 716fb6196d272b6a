"""The directions in which the weights have moved, and the examples' components along them.

Let F_i be an orthonormal basis of the kicks so far. Each F_i opens one direction of the weights, along which
the examples have a fresh normal component e_i. With L the coordinates of J, and a kick f that spans no more:

    x = Ry + b + Σ_i L_i (e_i + F_i/√α)        Aᵀf/(αN) has the coordinates E[f e_i] + E[f F_i]/√α

The rest of a kick waits until it is worth a direction. Meanwhile it moves only its own example's field.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, UnitModel

from ..sampling.population import Population
from ..sampling.sobol import random_net, uniforms
from ..scheme import Seed, streams
from .basis import Basis, Room
from .normals import COORDINATES, Guide, Normals

_ROUNDING = 1e-6  # of a pass in float32, relative to its operand
_SKEW = 3e-6  # the overlap that a new F_i may keep with the others


class Sampling(NamedTuple):
    """How one run draws and stores its examples."""

    population: Population
    samples: int
    seed: Seed
    room: Room
    guide: Guide | None = None
    spare: int = 0
    """Directions for the pushes that measure the response."""


@dataclass
class Vector:
    """A vector of the weights, with a threshold."""

    coordinates: Array
    """One for each row of the basis. The constant's is the threshold, and an F_i's is E[kicks F_i]."""
    kicks: Array
    """[example]: the kicks that it has had lately. Their part outside the F_i is waiting."""


class Space:
    """The rows are the teacher's fields, a constant, the start, `spare` directions, and then those opened.

    With spare directions, examples come in pairs that differ only in the sign of their components there.
    """

    def __init__(self, model: UnitModel, sampling: Sampling) -> None:
        population, samples, seed, room, guide, spare = sampling
        shifting, probing, filling = streams(seed, 3)
        pairs = 2 if spare else 1
        self._alpha, self.copies = model.alpha, pairs * population.copies
        net = random_net(samples // self.copies, population.dimensions + COORDINATES, shifting)
        self._fresh = Normals(net.part(slice(population.dimensions, None)), filling, guide, room)
        examples = population.draw(uniforms(net.part(slice(population.dimensions)).points()))
        self.y, self.z, start, self.mass = (np.tile(values, pairs) for values in examples)
        self.basis = Basis(np.tile(population.signal(examples), pairs), self.mass, room)
        self.constant = self.basis.rank
        self.basis.append(np.ones(samples))
        self.basis.append_orthogonal(start)
        self.spare = slice(self.basis.rank, self.basis.rank + spare)
        for _ in range(spare):
            signs = probing.choice([-1.0, 1.0], samples // 2)
            self.basis.append(np.concatenate([signs, -signs]))
        self._kicks = self._normals = np.zeros(0, np.intp)  # the rows of the F_i and of their e_i
        self._is_weight = np.arange(self.basis.rank) != self.constant

    def vector(self, *coordinates: float) -> Vector:
        """The one that starts with these coordinates."""
        return Vector(
            np.pad(np.array(coordinates, float), (0, self.basis.rank - len(coordinates))),
            np.zeros(len(self.z)),
        )

    def weights(self, coordinates: Array) -> Array:
        """Along orthonormal directions: the teacher's, the start's, the spare ones and the rest."""
        return coordinates.compress(self._is_weight)

    def image(self, kick: Array, size: float) -> Array:
        """The coordinates of Aᵀf/(αN), with E[f] for the threshold. `size` is roughly that of f."""
        coordinates = self.basis.overlaps(kick, size)
        coordinates[self._normals] += coordinates[self._kicks] / self._alpha**0.5
        return coordinates

    def shares(self, coordinates: Array) -> Array:
        """Of each row in a vector's fields, which also have its kicks/α."""
        shares = coordinates.copy()
        shares[self._kicks] = (
            coordinates[self._normals] / self._alpha**0.5 - shares[self._kicks] / self._alpha
        )
        return shares

    def fields(self, vector: Vector) -> Array:
        x = vector.kicks / self._alpha
        self.basis.add_precisely(x, self.shares(vector.coordinates))
        return x

    def open_for_kicks(
        self, vector: Vector, size: float, least: float, time: float, *others: Vector
    ) -> float:
        """Give the waiting kicks a direction if they would move the vector by over `least` along it.

        `size` is that of `vector.kicks`. Returns the new coordinate, or 0. The `others` get theirs too.
        """
        root, known = math.sqrt(self._alpha), vector.coordinates[self._kicks]
        least = root * least + _ROUNDING * size * self.basis.quick
        if self.basis.quick and not (1 + _ROUNDING) * size**2 - known @ known > least**2:
            return 0.0
        overlaps, size = self._reduce(vector, size)
        if length(overlaps[self._kicks]) > _SKEW * size:
            overlaps, size = self._reduce(vector, size)
        if not size > least:
            return 0.0
        row = self.basis.rank
        self.basis.append_kick(vector.kicks, size, overlaps)
        self._is_weight = np.append(self._is_weight, False)
        vector.coordinates[self._kicks], vector.kicks[:] = 0, 0
        vector.coordinates = np.append(vector.coordinates, [0.0, size / root])
        for other in others:
            share = self.basis.overlap_with_last(other.kicks)
            other.coordinates = np.append(other.coordinates, [share, share / root])
        self._kicks, self._normals = np.append(self._kicks, row), np.append(self._normals, row + 1)
        self.open_for_noise(time)
        return size / root

    def open_for_noise(self, time: float, *placed: tuple[Vector, float]) -> None:
        """Add a direction that is unrelated to the examples, and give each vector its coordinate there."""
        for vector, coordinate in placed:
            vector.coordinates = np.append(vector.coordinates, coordinate)
        normal = self._fresh.draw(time)
        # It is independent of all that came before. Making it so in the sample removes most noise.
        self.basis.append_orthogonal(np.tile(normal, self.copies) if self.copies > 1 else normal)
        self._is_weight = np.append(self._is_weight, True)

    def _reduce(self, vector: Vector, size: float) -> tuple[Array, float]:
        """Leave only the waiting part in the kicks. Returns its overlaps and its size."""
        shares = np.zeros(self.basis.rank)
        shares[self._kicks] = -vector.coordinates[self._kicks]
        self.basis.add_to(vector.kicks, shares)
        overlaps = self.basis.overlaps(vector.kicks, size)
        vector.coordinates[self._kicks] = missed = overlaps[self._kicks]  # by rounding
        vector.coordinates[self._normals] += missed / self._alpha**0.5
        return overlaps, self.basis.size_of(vector.kicks)


def length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))


def padded(vectors: list[Array], least: int = 0) -> Array:
    """Coordinates from different times as rows, with zeros for the directions that opened later."""
    rows = np.zeros((len(vectors), max([least, *map(len, vectors[-1:])])))
    for row, vector in zip(rows, vectors, strict=True):
        row[: len(vector)] = vector
    return rows
