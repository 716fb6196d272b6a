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

from dynrep.theory import Array, Indices, UnitModel, random_net, uniforms

from ..sampling.population import Population
from ..scheme import Seed, streams
from .basis import Basis, Room
from .normals import COORDINATES, Guide, Normals

_ROUNDING = 1e-6  # of a pass in float32, relative to its operand
_CANCELLED = 1e-4  # if rounding is over this share of the waiting kicks, they are measured again


class Sampling(NamedTuple):
    """How one run draws and stores its examples."""

    population: Population
    samples: int
    seed: Seed
    room: Room
    guide: Guide | None = None
    spare: int = 0
    """Directions for the pushes that measure the response."""
    whole_past: bool = False
    """Whether no direction may be forgotten, since J at different times is compared."""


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
        population, samples, seed, room, guide, spare, _ = sampling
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
        self.basis.append_orthogonal(start[0])
        self.spare = slice(self.basis.rank, self.basis.rank + spare)
        for _ in range(spare):
            signs = probing.choice([-1.0, 1.0], samples // 2)
            self.basis.append(np.concatenate([signs, -signs]))
        self.openings = 0
        """Of directions for kicks, so far."""
        self._kicks = np.zeros(0, np.intp)  # the rows of the F_i
        self._paired = self._normals = self._kicks  # of those that have an e_i, and of the e_i
        self.is_weight = np.arange(self.basis.rank) != self.constant

    def vector(self, *coordinates: float) -> Vector:
        """The one that starts with these coordinates."""
        return Vector(
            np.pad(np.array(coordinates, float), (0, self.basis.rank - len(coordinates))),
            np.zeros(len(self.z)),
        )

    def weights(self, coordinates: Array) -> Array:
        """Along orthonormal directions: the teacher's, the start's, the spare ones and the rest."""
        return coordinates.compress(self.is_weight)

    def image(self, kick: Array, size: float) -> Array:
        """The coordinates of Aᵀf/(αN), with E[f] for the threshold. `size` is roughly that of f."""
        coordinates = self.basis.overlaps(kick, size)
        coordinates[self._normals] += coordinates[self._paired] / self._alpha**0.5
        return coordinates

    def shares(self, coordinates: Array) -> Array:
        """Of each row in a vector's fields, which also have its kicks/α."""
        shares = coordinates.copy()
        shares[self._kicks] /= -self._alpha
        shares[self._paired] += coordinates[self._normals] / self._alpha**0.5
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
        if (missed := length(overlaps[self._kicks])) > _CANCELLED * size:
            overlaps, size = self._reduce(vector, size)
            missed = 0.0
        if not size > least:
            return 0.0
        if missed > _ROUNDING * size:  # or else the F_i would drift ever further from orthogonal
            self._subtract_known(vector)
            overlaps[self._kicks] = 0
        row, self.openings = self.basis.rank, self.openings + 1
        self.basis.append_kick(vector.kicks, size, overlaps)
        self.is_weight = np.append(self.is_weight, False)
        vector.coordinates[self._kicks], vector.kicks[:] = 0, 0
        vector.coordinates = np.append(vector.coordinates, [0.0, size / root])
        for other in others:
            share = self.basis.overlap_with_last(other.kicks)
            other.coordinates = np.append(other.coordinates, [share, share / root])
        self._kicks, self._paired = np.append(self._kicks, row), np.append(self._paired, row)
        self._normals = np.append(self._normals, row + 1)
        self.open_for_noise(time)
        return size / root

    def open_for_noise(self, time: float, *placed: tuple[Vector, float]) -> None:
        """Add a direction that is unrelated to the examples, and give each vector its coordinate there."""
        for vector, coordinate in placed:
            vector.coordinates = np.append(vector.coordinates, coordinate)
        normal = self._fresh.draw(time)
        # It is independent of all that came before. Making it so in the sample removes most noise.
        self.basis.append_orthogonal(np.tile(normal, self.copies) if self.copies > 1 else normal)
        self.is_weight = np.append(self.is_weight, True)

    def compress(self, means: Array, count: int, *vectors: Vector) -> Array:
        """Keep of the opened directions only what the `vectors` and the first `count` of the `means` need.

        A mean holds a vector of the weights and a kick, each on its own rows. The kicks' images are kept too,
        so that A stays Gaussian given what is kept. Returns the means on the new rows.
        """
        basis, first = self.basis, self.spare.stop
        for vector in vectors:
            if size := basis.size_of(vector.kicks):
                self._reduce(vector, size)
        opened = first + np.flatnonzero(self.is_weight[first:])
        kicks = _span(means[:count], self._kicks)
        kick_rows = [self._combined(kick) for kick in kicks]
        kept = [*(vector.coordinates for vector in vectors), *(self.image(row, 1.0) for row in kick_rows)]
        directions = _span(np.vstack([kept, means[:count]]), opened)
        field_rows = [self._combined(self.shares(direction)) for direction in directions]

        basis.truncate(first)
        for row in kick_rows:
            basis.append_kick(row, 1.0, basis.overlaps(row, 1.0))
        for row in field_rows:
            basis.append(row)
        self._kicks, self._paired = first + np.arange(len(kicks)), np.zeros(0, np.intp)
        self._normals = self._paired
        self.is_weight = np.r_[self.is_weight[:first], np.arange(basis.rank - first) >= len(kicks)]
        change = np.vstack([np.eye(first, means.shape[1]), kicks, directions]).T
        for vector in vectors:
            vector.coordinates = vector.coordinates @ change
        return np.asarray(means @ change)

    def _combined(self, shares: Array) -> Array:
        row = np.empty(len(self.z))
        self.basis.combine(shares, row)
        return row

    def _subtract_known(self, vector: Vector) -> None:
        shares = np.zeros(self.basis.rank)
        shares[self._kicks] = -vector.coordinates[self._kicks]
        self.basis.add_to(vector.kicks, shares)

    def _reduce(self, vector: Vector, size: float) -> tuple[Array, float]:
        """Leave only the waiting part in the kicks. Returns its overlaps and its size."""
        self._subtract_known(vector)
        overlaps = self.basis.overlaps(vector.kicks, size)
        vector.coordinates[self._kicks] = overlaps[self._kicks]  # what rounding missed
        vector.coordinates[self._normals] += overlaps[self._paired] / self._alpha**0.5
        return overlaps, self.basis.size_of(vector.kicks)


def _span(vectors: Array, places: Indices) -> Array:
    """Orthonormal vectors that span the given ones at these places, and are 0 elsewhere."""
    orthonormal = np.linalg.qr(vectors[:, places].T).Q.T
    spanning = np.zeros((len(orthonormal), vectors.shape[1]))
    spanning[:, places] = orthonormal
    return spanning


def length(vector: Array) -> float:
    return math.sqrt(vector.dot(vector))


def padded(vectors: list[Array], least: int = 0) -> Array:
    """Coordinates from different times as rows, with zeros for the directions that opened later."""
    rows = np.zeros((len(vectors), max([least, *map(len, vectors)])))
    for row, vector in zip(rows, vectors, strict=True):
        row[: len(vector)] = vector
    return rows
