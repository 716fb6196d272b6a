"""Laying out new meshes, with the widths that `sizing` wants."""

import numpy as np

from dynrep.theory import Array, Indices, kernel

from .sizing import MARGIN, NARROWEST, Sizing


def new_meshes(old: Array, start: Indices, breakpoints: Array, sizing: Sizing) -> tuple[Array, Indices]:
    """The edges and where each node's start. A mesh that is not stale is kept."""
    capacity = 2 * old.size
    while True:
        edges, new_start, positions = np.empty(capacity), np.zeros_like(start), np.empty(4 * capacity)
        _lay_out(old, start, breakpoints, sizing, positions, edges, new_start)
        if new_start[-1]:
            return edges[: new_start[-1]], new_start
        capacity *= 4


@kernel
def _lay_out(
    old: Array,
    start: Indices,
    breakpoints: Array,
    sizing: Sizing,
    positions: Array,
    edges: Array,
    new_start: Indices,
) -> None:
    """Fill `edges` and `new_start`, or stop short if `edges` has too little room."""
    for node in range(start.size - 1):
        first, end, outer = start[node], start[node + 1], new_start[node]
        if outer + end - first + 4 > edges.size:
            return
        if not sizing.stale[node]:
            for i in range(end - first):
                edges[outer + i] = old[first + i]
            new_start[node + 1] = outer + end - first
            continue
        low, high = sizing.support[node, 0], sizing.support[node, 1]
        margin, last = MARGIN * (high - low), outer + 1
        edges[last] = low - margin
        for k in range(breakpoints.shape[1] + 1):
            stop = high + margin
            if k < breakpoints.shape[1]:
                stop = breakpoints[node, k]
                inside = low - margin / 2 < stop < high + margin / 2
                if not inside or stop - edges[last] < NARROWEST + 1e-10 * abs(stop):
                    continue
            positions[0] = edges[last]
            length = _walk(old[first:end], sizing.wanted[first:end], sizing.growth, stop, positions)
            if last + length / 4 + 4 > edges.size:
                return
            last += _divide(positions, length, edges[last:])
            edges[last] = stop
        edges[outer] = 2.0 * edges[outer + 1] - edges[outer + 2]
        edges[last + 1] = 2.0 * edges[last] - edges[last - 1]
        new_start[node + 1] = last + 2


@kernel
def _walk(old: Array, wanted: Array, growth: float, stop: float, positions: Array) -> float:
    """Go from positions[0] to `stop` in quarters of the wanted width. Returns their fractional number."""
    here, steps, cell = positions[0], 0, 0
    while here < stop:
        if steps + 1 == positions.size:
            return float(steps)
        while cell < old.size - 2 and old[cell + 1] < here:
            cell += 1
        share = (here - old[cell]) / (old[cell + 1] - old[cell])
        if share < 0.0:
            here += (wanted[cell] + growth * (old[cell] - here)) / 4
        elif share > 1.0:
            here += (wanted[cell + 1] + growth * (here - old[cell + 1])) / 4
        else:
            here += (wanted[cell] + share * (wanted[cell + 1] - wanted[cell])) / 4
        steps += 1
        positions[steps] = here
    return float(steps - (here - stop) / (here - positions[steps - 1]))


@kernel
def _divide(positions: Array, length: float, edges: Array) -> int:
    """Put the inner edges of a whole number of cells, of about four steps each, after edges[0]."""
    cells = int(length / 4) + 1
    for k in range(1, cells):
        position = length * k / cells
        step = int(position)
        edges[k] = positions[step] + (position - step) * (positions[step + 1] - positions[step])
    return cells
