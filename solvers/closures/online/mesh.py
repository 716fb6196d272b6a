"""Laying out new meshes as a survey asks."""

import numpy as np

from dynrep.theory import Array, kernel

from ..closure import Indices
from .sizing import MARGIN, Survey


def new_meshes(old: Array, start: Indices, breakpoints: Array, survey: Survey) -> tuple[Array, Indices]:
    """The edges and where each node's start. A mesh that is not stale is kept."""
    capacity = 2 * old.size
    while True:
        edges, new_start, trail = np.empty(capacity), np.zeros_like(start), np.empty(4 * capacity)
        _lay_out(old, start, breakpoints, survey, trail, edges, new_start)
        if new_start[-1]:
            return edges[: new_start[-1]], new_start
        capacity *= 4


@kernel
def _lay_out(
    old: Array,
    start: Indices,
    breakpoints: Array,
    survey: Survey,
    trail: Array,
    edges: Array,
    new_start: Indices,
) -> None:
    """Fill `edges` and `new_start`, or stop short if `edges` has too little room."""
    for node in range(start.size - 1):
        first, end, outer = start[node], start[node + 1], new_start[node]
        if outer + end - first + 4 > edges.size:
            return
        if not survey.stale[node]:
            for i in range(end - first):
                edges[outer + i] = old[first + i]
            new_start[node + 1] = outer + end - first
            continue
        low, high = survey.support[node, 0], survey.support[node, 1]
        margin, last = MARGIN * (high - low), outer + 1
        edges[last] = low - margin
        for k in range(breakpoints.shape[1] + 1):
            stop = high + margin
            if k < breakpoints.shape[1]:
                stop = breakpoints[node, k]
                if not low - margin / 2 < stop < high + margin / 2 or stop - edges[
                    last
                ] < 1e-30 + 1e-10 * abs(stop):
                    continue
            trail[0] = edges[last]
            length = _walk(old[first:end], survey.wanted[first:end], survey.growth, stop, trail)
            if last + length / 4 + 4 > edges.size:
                return
            last += _divide(trail, length, edges[last:])
            edges[last] = stop
        edges[outer] = 2.0 * edges[outer + 1] - edges[outer + 2]
        edges[last + 1] = 2.0 * edges[last] - edges[last - 1]
        new_start[node + 1] = last + 2


@kernel
def _walk(old: Array, wanted: Array, growth: float, stop: float, trail: Array) -> float:
    """Go from trail[0] to `stop` in quarters of the wanted width. Returns the fractional number of steps."""
    here, steps, cell = trail[0], 0, 0
    while here < stop:
        if steps + 1 == trail.size:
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
        trail[steps] = here
    return float(steps - (here - stop) / (here - trail[steps - 1]))


@kernel
def _divide(trail: Array, length: float, edges: Array) -> int:
    """Put the inner edges of a whole number of cells, of about four steps each, after edges[0]."""
    cells = int(length / 4) + 1
    for k in range(1, cells):
        position = length * k / cells
        step = int(position)
        edges[k] = trail[step] + (position - step) * (trail[step + 1] - trail[step])
    return cells
