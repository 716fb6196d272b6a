"""A growing set of functions of the examples, and the passes over them that take most of a run's time.

The first few rows are kept in float64, and the rest in float32. A quick pass applies those in float32 too. It
scales its operand to a size of about 1, so its rounding is relative to that operand, however small or large.
"""

import math
import threading

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Indices, aligned, fast_kernel, subroutine

Singles = NDArray[np.float32]

_TILE = (
    2048  # examples at a time, so that the operand stays in the first cache; with units, half and the rows
)
_STAGGER = 16  # extra columns: rows that lie a power of two apart would share their cache sets
_SMALLEST = np.finfo(float).tiny

_RIDGE = 3e-3
"""Added to the squares of rows, which may depend on each other. It keeps a projection stable, which then
leaves its square of an overlap. Orthonormal kicks get none: near rest, the least overlap with them would be a
force far larger than the true one."""

_MOST_GAIN = 0.5
"""A new row's overlaps follow from the known ones, whose errors they inherit times its shares of the rows.
Past this factor they are measured, so that the errors cannot grow from row to row."""


class Room(threading.local):
    """Memory that each thread reuses from run to run. Touching a new page costs as much as ten passes."""

    def __init__(self) -> None:
        self._kept: dict[str, Singles] = {}

    def rows(self, name: str, least: int, examples: int) -> Singles:
        """At least so many unfilled rows, in place of the last of this name. Each has spare columns."""
        width = examples + _STAGGER
        if name not in self._kept or len(self._kept[name]) < least * width:
            self._kept[name] = aligned((least * width,), np.float32)
        kept = self._kept[name]
        return kept[: len(kept) // width * width].reshape(-1, width)


class Basis:
    """Overlaps are means over the examples, each weighted by its `mass`. Values are [unit, example]."""

    def __init__(self, doubles: Array, mass: Array, room: Room) -> None:
        self._doubles, self._mass, self._room = np.ascontiguousarray(doubles), mass, room
        self._rows = room.rows("basis", 32, len(mass))
        self._whitener = np.zeros((0, 0))  # the inverse Cholesky factor of the rows' overlaps and ridges
        self._ridges: list[float] = []
        self.rank = 0
        self.quick = True
        """Whether the passes are in float32, at half the cost."""
        for row in doubles:
            self.append(row)

    def append(self, row: Array) -> None:
        """Add a row of a size near 1, as it is."""
        self._append(row, 1.0, self.overlaps(row, 1.0), self.size_of(row) ** 2, _RIDGE)

    def append_kick(self, row: Array, size: float, overlaps: Array) -> float:
        """Add a row that is orthogonal to the earlier kicks, scaled from its known size to 1.

        Its `overlaps` may leave out the last rows, if those are kicks. Returns the share of its square that
        the rows do not explain.
        """
        return self._append(row, size, overlaps, 1.0, 0.0) ** 2

    def append_orthogonal(self, row: Array) -> None:
        """Add a row of a size near 1, made orthogonal to all the others and scaled to that size."""
        shares, left = self.remove_from(row, 1.0)
        if shares @ shares > _MOST_GAIN**2 or not self.quick:
            left, kicks = self.overlaps(row, 1.0), np.equal(self._ridges, 0)
            self.add_to(row, -left * kicks)
            left[kicks] = 0
        self._append(row, self.size_of(row), left, 1.0, _RIDGE)

    def remove_from(self, values: Array, size: float) -> tuple[Array, Array]:
        """Make `values`, whose rough size is given, orthogonal to the rows.

        Returns the shares taken off, and the overlaps that are left.
        """
        whitener = self._whitener[: self.rank, : self.rank]
        shares = whitener @ self.overlaps(values, size) @ whitener
        further = whitener @ (shares * self._ridges) @ whitener  # for the overlaps that the ridges leave
        self.add_to(values, -shares - further)
        return shares + further, further * self._ridges

    def truncate(self, rank: int) -> None:
        self.rank, self._ridges = rank, self._ridges[:rank]

    def size_of(self, values: Array) -> float:
        """Over all the units."""
        if values.ndim > 1:
            return math.hypot(*map(self.size_of, values))
        return math.sqrt(_mean_product(values, values, self._mass))

    def gram(self, values: Array) -> Array:
        """[unit, unit]."""
        return _products(values, values, self._mass, True)

    def overlaps(self, values: Array, size: float) -> Array:
        """Of `values`, whose rough size is given, with each row."""
        operands = values.reshape(-1, len(self._mass))
        sums = np.zeros((len(operands), self.rank))
        if not size <= _SMALLEST:  # NaN must spread, so that the run stops
            _overlaps(self._doubles, self._rows, self._slow_rows(), self._mass, operands, size, sums)
        return sums if values.ndim > 1 else sums[0]

    def latest_overlaps(self, values: Array, count: int) -> Array:
        """With the last `count` rows."""
        return _products(values, self._rows[self.rank - count : self.rank], self._mass, False)

    def add_to(self, values: Array, shares: Array) -> None:
        """values += Σ_i shares_i row_i"""
        values = values.reshape(-1, len(self._mass))
        add_rows(self._doubles, self._rows, self._slow_rows(), shares.reshape(len(values), -1), True, values)

    def add_precisely(self, values: Array, shares: Array) -> None:
        add_rows(self._doubles, self._rows, self.rank, shares, True, values)

    def add_latest(self, values: Array, shares: Array) -> None:
        """As `add_precisely`, for the last few rows."""
        _add_each(self._rows[self.rank - shares.shape[1] : self.rank], shares, values)

    def combine(self, shares: Array, out: Array) -> None:
        """out = Σ_i shares_i row_i"""
        add_rows(self._doubles, self._rows, self._slow_rows(), shares, False, out)

    def _slow_rows(self) -> int:
        return min(len(self._doubles), self.rank) if self.quick else self.rank

    def _append(self, row: Array, size: float, overlaps: Array, square: float, ridge: float) -> float:
        rank = self.rank
        if rank == len(self._rows):
            full, self._rows = self._rows, self._room.rows("basis", rank + rank // 2, len(self._mass))
            self._rows[:rank] = full
        if rank == len(self._whitener):
            self._whitener = np.pad(self._whitener, (0, 32 + rank // 2))
        _store(row, 1 / size, self._rows[rank])
        whitener = self._whitener[:rank, :rank]
        along = whitener[:, : len(overlaps)] @ (overlaps / size)
        across = math.sqrt(max(square + ridge - float(along @ along), _RIDGE**2))
        self._whitener[rank, :rank], self._whitener[rank, rank] = -(along @ whitener) / across, 1 / across
        self._ridges.append(ridge)
        self.rank += 1
        return across


@fast_kernel
def _store(values: Array, factor: float, row: Singles) -> None:
    for i in range(len(values)):
        row[i] = factor * values[i]


@fast_kernel
def _mean_product(values: Array, others: Array | Singles, mass: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += mass[i] * values[i] * others[i]
    return total / len(values)


@fast_kernel
def _products(values: Array, others: Array | Singles, mass: Array, same: bool) -> Array:
    products = np.empty((len(values), len(others)))
    for i in range(len(values)):
        for j in range(len(others)):
            products[i, j] = products[j, i] if same and j < i else _mean_product(values[i], others[j], mass)
    return products


@fast_kernel
def _overlaps(
    doubles: Array, rows: Singles, slow: int, mass: Array, values: Array, size: float, sums: Array
) -> None:
    """The first `slow` rows are applied in float64."""
    units, examples = values.shape
    width, factor = _TILE // min(units, 2), 1 / size
    room = np.empty((units, width + _STAGGER), np.float32)
    for start in range(0, examples, width):
        weights = mass[start : start + width]
        count = len(weights)
        for unit in range(units):
            tile, scaled, share = values[unit, start : start + count], room[unit], count / examples
            for place in range(slow):
                if place < len(doubles):
                    sums[unit, place] += share * _mean_product(tile, doubles[place, start:], weights)
                else:
                    sums[unit, place] += share * _mean_product(tile, rows[place, start:], weights)
            for i in range(count):
                scaled[i] = weights[i] * tile[i] * factor
        for place in range(slow, sums.shape[1], 4):
            for unit in range(units):
                _four_overlaps(rows, place, start, room[unit, :count], size / examples, sums[unit])


@subroutine
def _four_overlaps(rows: Singles, place: int, start: int, tile: Singles, factor: float, sums: Array) -> None:
    """Four rows share the loads of `tile`. The last row stands in for any that are missing."""
    last = len(sums) - 1
    a, b = rows[place, start:], rows[min(place + 1, last), start:]
    c, d = rows[min(place + 2, last), start:], rows[min(place + 3, last), start:]
    first = second = third = fourth = np.float32(0)
    for i in range(len(tile)):
        first += a[i] * tile[i]
        second += b[i] * tile[i]
        third += c[i] * tile[i]
        fourth += d[i] * tile[i]
    totals = first, second, third, fourth
    for offset in range(min(4, len(sums) - place)):
        sums[place + offset] += factor * totals[offset]


@fast_kernel
def add_rows(doubles: Array, rows: Singles, slow: int, shares: Array, keep: bool, values: Array) -> None:
    """Add Σ_i shares_i row_i to the values, or to 0. The first `slow` rows are applied in float64."""
    (units, rank), examples = shares.shape, values.shape[1]
    places, scaled = np.zeros(rank + 3, np.intp), np.zeros((units, rank + 3), np.float32)
    size, used = 0.0, 0
    for place in range(slow, rank):
        before = size
        for unit in range(units):
            size += abs(shares[unit, place])
        places[used] = place
        used += size != before
    for unit in range(units):
        for index in range(used):
            scaled[unit, index] = shares[unit, places[index]] / size
    width = _TILE // min(units, 2)
    room = np.empty((units, width + _STAGGER), np.float32)
    for start in range(0, examples, width):
        count = min(width, examples - start)
        for unit in range(units):
            total = room[unit]
            for i in range(count):
                total[i] = 0
        for first in range(0, used, 4):
            for unit in range(units):
                _add_four(rows, places[first:], scaled[unit, first:], start, room[unit, :count])
        for unit in range(units):
            tile, total = values[unit, start : start + count], room[unit]
            for i in range(count):
                tile[i] = size * total[i] + (tile[i] if keep else 0.0)
            for place in range(slow):
                if place < len(doubles):
                    _add_row(doubles[place, start:], shares[unit, place], tile)
                else:
                    _add_row(rows[place, start:], shares[unit, place], tile)


@fast_kernel
def _add_each(rows: Singles, shares: Array, values: Array) -> None:
    for unit in range(len(values)):
        for place in range(len(rows)):
            _add_row(rows[place], shares[unit, place], values[unit])


@fast_kernel
def _add_row(row: Array | Singles, share: float, values: Array) -> None:
    for i in range(len(values) if share else 0):
        values[i] += share * row[i]


@subroutine
def _add_four(rows: Singles, places: Indices, shares: Singles, start: int, total: Singles) -> None:
    a, b = rows[places[0], start:], rows[places[1], start:]
    c, d = rows[places[2], start:], rows[places[3], start:]
    first, second, third, fourth = shares[0], shares[1], shares[2], shares[3]
    for i in range(len(total)):
        total[i] += first * a[i] + second * b[i] + third * c[i] + fourth * d[i]
