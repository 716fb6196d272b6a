"""The distribution of the training fields at one time, in the form that every engine can give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array

_CELL = 0.5
_CELLS_PER_SIDE = 8
"""Samples are gathered in square cells of (y, z), out to ±4. A cell's number fits in a byte."""


@dataclass(frozen=True)
class Snapshot:
    """P[x, y, z] as nodes (y, z) with weights, and the law of x at each node."""

    y: Array
    z: Array
    weight: Array
    mirrored: bool
    """Each node also stands for its image under (x, y, z) → (−x, −y, −z), which has half of its weight."""
    below: Callable[[Array], Array]
    """From x[edges] to Prob(field < x | node)[nodes, edges], without the atoms."""
    atoms: Sequence[tuple[Array, Array]] = ()
    """Mass that sits at exactly one x, as pairs (x[nodes], probability given the node[nodes])."""

    @classmethod
    def from_samples(
        cls, x: Array, y: Array, z: Array, breakpoints: Array | None = None, mirrored: bool = False
    ) -> "Snapshot":
        """The nodes are the occupied cells of a grid in (y, z). Ties at 0 or a breakpoint are atoms."""
        x, side = np.asarray(x, float), 2 * _CELLS_PER_SIDE
        cell = (_cell(y) * side + _cell(z)).astype(np.uint8)  # in bytes, NumPy sorts by radix
        counts = np.bincount(cell)
        (cells,), counts = np.nonzero(counts), counts[counts > 0]
        groups = [
            np.sort(group) for group in np.split(x[np.argsort(cell, kind="stable")], np.cumsum(counts)[:-1])
        ]
        special = x == 0 if breakpoints is None else (x == 0) | (x[:, None] == breakpoints).any(axis=1)
        values, ties = np.unique(x[special], return_counts=True)
        places = values[ties > 1]
        atoms = [
            (np.full(len(cells), place + 0.0), np.array([np.mean(group == place) for group in groups]))
            for place in places
        ]
        if atoms:
            groups = [group[~np.isin(group, places)] for group in groups]

        def below(edges: Array) -> Array:
            return np.asarray([group.searchsorted(edges) for group in groups] / counts[:, None])

        y_centre, z_centre = (_CELL * (index - _CELLS_PER_SIDE + 0.5) for index in np.divmod(cells, side))
        return cls(y_centre, z_centre, counts / counts.sum(), mirrored, below, atoms)


def _cell(field: Array) -> Array:
    return np.asarray(np.floor(field / _CELL).clip(-_CELLS_PER_SIDE, _CELLS_PER_SIDE - 1) + _CELLS_PER_SIDE)
