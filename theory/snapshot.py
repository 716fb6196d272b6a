"""The distribution of the training fields at one time, in the form that every engine can give."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .arrays import Array

_CELL = 0.5
_CELLS_PER_SIDE = 8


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
        x = np.asarray(x, float)
        side = 2 * _CELLS_PER_SIDE
        cells, node, counts = np.unique(_cell(y) * side + _cell(z), return_inverse=True, return_counts=True)
        special = x == 0 if breakpoints is None else (x == 0) | (x[:, None] == breakpoints).any(axis=1)
        values, ties = np.unique(x[special], return_counts=True)
        places = values[ties > 1]
        atoms = [
            (np.full(len(cells), place + 0.0), np.bincount(node[x == place], minlength=len(cells)) / counts)
            for place in places
        ]
        spread_out = ~np.isin(x, places)
        x, node = x[spread_out], node[spread_out]

        def below(edges: Array) -> Array:
            columns = len(edges) + 1
            cell = node * columns + np.searchsorted(edges, x, side="right")
            table = np.bincount(cell, minlength=len(cells) * columns).reshape(len(cells), columns)
            return np.asarray(np.cumsum(table[:, :-1], axis=1) / counts[:, None])

        y_centre, z_centre = (_CELL * (index - _CELLS_PER_SIDE + 0.5) for index in np.divmod(cells, side))
        return cls(y_centre, z_centre, counts / counts.sum(), mirrored, below, atoms)


def _cell(field: Array) -> np.ndarray:
    return np.digitize(field, _CELL * np.arange(1 - _CELLS_PER_SIDE, _CELLS_PER_SIDE))
