"""Meshes that follow the fields: fine where F or G bends, with an edge on each nearby breakpoint."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, kernel

from .closure import Indices
from .profile import Layout, Profile, Samples, neighbour

_MARGIN = 0.2  # of the support's length, left empty on each side for the fields to spread into
_SLACK = 1.4  # a mesh is kept until it is this much too coarse or too fine


class Needs(NamedTuple):
    """What a mesh must resolve."""

    spacing: float
    eta: float
    mean_square: float
    """⟨G²⟩/Δ."""
    layer: float
    """The distance √(Dα) that a field diffuses between presentations: the finest scale at a breakpoint."""
    breakpoints: Array
    """[node, k]: their X, sorted, with inf for those that are too far from the fields to matter."""
    importance: Array
    """Per node: its weight relative to a typical one."""


def remeshed(
    profile: Profile, layout: Layout, stencils: Array, samples: Samples, needs: Needs
) -> tuple[Array, Indices] | None:
    """New edges and where each node's start, or None if every mesh is still good."""
    start = layout.start
    wanted, support = np.empty(profile.edges.size), np.empty((start.size - 1, 2))
    _survey(profile, start, stencils, samples, needs, wanted, support)
    stale = np.empty(start.size - 1, np.bool_)
    _grade(profile.edges, start, needs, support, wanted, stale)
    if not stale.any():
        return None
    capacity = 2 * profile.edges.size
    while True:
        edges, new_start, trail = np.empty(capacity), np.zeros_like(start), np.empty(4 * capacity)
        if _place(profile.edges, start, needs, support, wanted, stale, trail, edges, new_start):
            return edges[: new_start[-1]], new_start
        capacity *= 4


@kernel
def _survey(
    profile: Profile,
    start: Indices,
    stencils: Array,
    samples: Samples,
    needs: Needs,
    wanted: Array,
    support: Array,
) -> None:
    """The width that each edge wants, and the range that each node's fields and their jumps cover."""
    edges, below, kick = profile.edges, profile.below, samples.kick
    accuracy = needs.spacing * needs.spacing * needs.spacing * needs.spacing
    for node in range(start.size - 1):
        first, last = start[node], start[node + 1] - 1
        low, high, past_the_end = math.inf, -math.inf, False
        wanted[first] = wanted[last - 1] = wanted[last] = math.inf
        for i in range(first + 1, last - 1):
            # The support ends where a tail first fades. What lies beyond is numerical ripple.
            faint = 1e-4 * accuracy / (1.0 + samples.u[2 * i] * samples.u[2 * i] / 2)
            if not past_the_end:
                if below[i] < faint:
                    low, high = math.inf, -math.inf
                for k in range(0, 3, 2):
                    origin = samples.origin[i, k]
                    landing = origin + needs.eta * kick[i, k]
                    low, high = min(low, min(origin, landing)), max(high, max(origin, landing))
                past_the_end = 1.0 - below[i + 1] < faint
            fourth = 0.0
            for k in range(4 if i > first + 1 else 0):
                fourth += stencils[i, k, 2] * (below[i + neighbour(k)] - below[i])
            # A far field weighs more in the averages, so a tail needs more than its share of cells.
            leverage = 1.0 / math.sqrt(4.0 * abs(below[i] * (1.0 - below[i])) + 1e-4)
            width = edges[i + 1] - edges[i]
            bend = kick[i, 0] - 2.0 * kick[i, 1] + kick[i, 2]
            roughness = min(bend * bend / (needs.mean_square + 1e-300), 1.0) * abs(below[i + 1] - below[i])
            demand = abs(fourth) * leverage + 50.0 * roughness / (width * width * width * width)
            wanted[i] = needs.spacing / math.sqrt(math.sqrt(needs.importance[node] * demand + 1e-300))
        support[node, 0], support[node, 1] = low, high


@kernel
def _grade(
    edges: Array, start: Indices, needs: Needs, support: Array, wanted: Array, stale: NDArray[np.bool_]
) -> None:
    """Refine `wanted` at the breakpoints, limit how fast it varies, and mark the meshes that fall short."""
    growth = _growth(needs.spacing)
    for node in range(start.size - 1):
        first, last = start[node], start[node + 1] - 1
        low, high = support[node, 0], support[node, 1]
        room = _MARGIN / 3 * (high - low)
        short = edges[first + 1] > low - room or edges[last - 1] < high + room
        for k in range(needs.breakpoints.shape[1]):
            point = needs.breakpoints[node, k]
            if low - room < point < high + room:
                i = first + 1
                while i < last - 1 and edges[i] + edges[i + 1] < 2.0 * point:
                    i += 1
                width = edges[i + 1] - edges[i]
                short |= abs(edges[i] - point) > 1e-12 * abs(point) + 1e-9 * width
                layer = min(needs.layer, 1.0) / 2 if needs.layer > 0.0 else math.inf
                finest = needs.spacing * layer / math.sqrt(math.sqrt(needs.importance[node]))
                wanted[i] = min(wanted[i], max(finest, width / 4))
        for i in range(first, last):
            wanted[i + 1] = min(wanted[i + 1], wanted[i] + growth * (edges[i + 1] - edges[i]))
        enough = 0.0
        for i in range(last, first, -1):
            width = edges[i] - edges[i - 1]
            wanted[i - 1] = min(wanted[i - 1], wanted[i] + growth * width)
            wanted[i] = max(wanted[i], 1e-30 + 1e-9 * abs(edges[i]))
            cells = 2.0 * width / (wanted[i - 1] + wanted[i])
            short |= cells > _SLACK
            if low - 3 * room < edges[i] and edges[i - 1] < high + 3 * room:
                enough += cells
        stale[node] = short or last - first > _SLACK * enough + 6


@kernel
def _growth(spacing: float) -> float:
    """How much wider than its neighbour a cell may be."""
    return 0.6 * spacing


@kernel
def _place(
    old: Array,
    start: Indices,
    needs: Needs,
    support: Array,
    wanted: Array,
    stale: NDArray[np.bool_],
    trail: Array,
    edges: Array,
    new_start: Indices,
) -> bool:
    """Lay out the stale meshes and copy the others. Returns False if `edges` is too short."""
    growth, count = _growth(needs.spacing), 0
    for node in range(start.size - 1):
        first, last = start[node], start[node + 1] - 1
        if count + last - first + 4 > edges.size:
            return False
        if not stale[node]:
            for i in range(first, last + 1):
                edges[count] = old[i]
                count += 1
            new_start[node + 1] = count
            continue
        margin = _MARGIN * (support[node, 1] - support[node, 0])
        here, high = support[node, 0] - margin, support[node, 1] + margin
        outer, cell = count, first
        edges[count + 1] = here
        count += 2
        for k in range(needs.breakpoints.shape[1] + 1):
            stop = high
            if k < needs.breakpoints.shape[1]:
                stop = needs.breakpoints[node, k]
                inside = support[node, 0] - margin / 2 < stop < high - margin / 2
                if not inside or stop - here < 1e-30 + 1e-10 * abs(stop):
                    continue
            # Walk to the stop in quarter cells, then divide the walk into a whole number of cells.
            steps, trail[0] = 0, here
            while here < stop:
                if count + steps // 4 + 4 > edges.size:
                    return False
                while cell < last - 1 and old[cell + 1] < here:
                    cell += 1
                from_left = wanted[cell] + growth * abs(here - old[cell])
                from_right = wanted[cell + 1] + growth * abs(here - old[cell + 1])
                share = min(max((here - old[cell]) / (old[cell + 1] - old[cell]), 0.0), 1.0)
                between = wanted[cell] + share * (wanted[cell + 1] - wanted[cell])
                here += (between if 0.0 < share < 1.0 else min(from_left, from_right)) / 4
                steps += 1
                trail[steps] = here
            length = steps - (here - stop) / (here - trail[steps - 1])
            cells = int(length / 4) + 1
            for j in range(1, cells + 1):
                position = length * j / cells
                step = min(int(position), steps - 1)
                edges[count] = trail[step] + (position - step) * (trail[step + 1] - trail[step])
                count += 1
            here = edges[count - 1] = stop
        edges[outer] = 2.0 * edges[outer + 1] - edges[outer + 2]
        edges[count] = 2.0 * edges[count - 1] - edges[count - 2]
        count += 1
        new_start[node + 1] = count
    return True
