"""Growing sets of orthonormal functions of the examples, kept in float32 and applied in float64."""

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, fast_kernel

_TILE = 2048  # examples per pass, so that the float64 operand stays in the first cache


class Basis:
    """Rows that are orthonormal under the mean over the examples."""

    def __init__(self, capacity: int, mass: Array) -> None:
        self._rows, self._mass = (
            np.empty((capacity, len(mass)), np.float32),
            mass,
        )  # unused pages cost nothing
        self.rank = 0

    def append(self, row: Array) -> None:
        if self.rank == len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty_like(self._rows)])
        self._rows[self.rank] = row
        self.rank += 1

    def overlaps(self, values: Array) -> Array:
        """The mean of `values` times each row."""
        sums = np.zeros(self.rank)
        _overlaps(self._rows, values * self._mass, sums)
        return sums / len(values)

    def add_to(self, values: Array, shares: Array) -> None:
        """values += Σ_i shares_i row_i"""
        _add(self._rows, shares, values)

    def remove_from(self, values: Array) -> Array:
        """Make `values` orthogonal to the rows. Returns what it had of each."""
        shares = self.overlaps(values)
        self.add_to(values, -shares)
        return shares


@fast_kernel
def _overlaps(rows: NDArray[np.float32], values: Array, sums: Array) -> None:
    """Two rows at a time, which share the loads of `values`."""
    last = len(sums) - 1
    for start in range(0, len(values), _TILE):
        tile = values[start : start + _TILE]
        for place in range(0, len(sums), 2):
            one, two = rows[place, start : start + _TILE], rows[min(place + 1, last), start : start + _TILE]
            first = second = 0.0
            for i in range(len(tile)):
                first += one[i] * tile[i]
                second += two[i] * tile[i]
            sums[place] += first
            if place < last:
                sums[place + 1] += second


@fast_kernel
def _add(rows: NDArray[np.float32], shares: Array, values: Array) -> None:
    last = len(shares) - 1
    for start in range(0, len(values), _TILE):
        tile = values[start : start + _TILE]
        for place in range(0, len(shares), 2):
            one, two = rows[place, start : start + _TILE], rows[min(place + 1, last), start : start + _TILE]
            first, second = shares[place], shares[place + 1] if place < last else 0.0
            for i in range(len(tile)):
                tile[i] += first * one[i] + second * two[i]
