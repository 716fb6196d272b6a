"""The widths that a mesh's cells should have: narrow where F or G bends, and at the breakpoints of G."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Indices, kernel

from .profile import Profile, Samples, neighbour

MARGIN = 0.2
"""A new mesh extends this share of the support's length beyond it, for the fields to spread into."""
_SLACK = 1.4  # a mesh is kept until it is this much too coarse or too fine
_GRADING = 0.6  # times h: neighbouring cells' widths must agree ever better, or the stencils lose their order
_FAINT = 1e-4  # a tail's mass, in units of h⁴, that is lost in the mesh's own error
_BEND_WEIGHT = 50.0  # of G's bend in a cell against F's, since an error in ⟨G⟩ acts on every field
NARROWEST = 1e-30  # of any cell. AdaTron's fields pile up at x = 0 without limit


class Criteria(NamedTuple):
    spacing: float
    eta: float
    mean_square: float
    """⟨G²⟩/Δ."""
    layer: float
    """The distance √(Dα) that a field diffuses between presentations: the finest scale at a breakpoint."""
    breakpoints: Array
    """[node, k]: their X, in order, with inf for those that are too far from the fields to matter."""
    importance: Array
    """Per node: its weight relative to a typical one."""


class Sizing(NamedTuple):
    wanted: Array
    """The width that a cell should have at each edge."""
    support: Array
    """[node, 2]: the range of X that the fields and their next jumps cover."""
    strongest: Array
    """Per node: the greatest |G|/√Δ where there are fields."""
    stale: NDArray[np.bool_]
    """The nodes that need a new mesh."""
    growth: float
    """How much wider than its neighbour a cell may be."""


def size_cells(
    profile: Profile, start: Indices, stencils: Array, samples: Samples, criteria: Criteria
) -> Sizing:
    nodes = start.size - 1
    sizing = Sizing(
        np.full(profile.edges.size, np.inf),
        np.empty((nodes, 2)),
        np.empty(nodes),
        np.zeros(nodes, np.bool_),
        _GRADING * criteria.spacing,
    )
    _find_supports(profile.below, start, samples, criteria, sizing)
    _want_widths(profile, start, stencils, samples.force, criteria, sizing.wanted)
    _attend_to_breakpoints(profile.edges, start, criteria, sizing)
    _grade(profile.edges, start, sizing)
    return sizing


@kernel
def _find_supports(
    below: Array, start: Indices, samples: Samples, criteria: Criteria, sizing: Sizing
) -> None:
    """A support ends where its tail first fades. What lies beyond is numerical ripple."""
    threshold = _FAINT * criteria.spacing**4
    for node in range(start.size - 1):
        low, high, strongest = math.inf, -math.inf, 0.0
        for i in range(start[node] + 1, start[node + 1] - 2):
            faint = threshold / (1.0 + samples.u[2 * i] * samples.u[2 * i] / 2)
            if below[i] < faint:
                low, high, strongest = math.inf, -math.inf, 0.0
            for side in range(0, 3, 2):
                origin = samples.origin[i, side]
                landing = origin + criteria.eta * samples.force[i, side]
                low, high = min(low, min(origin, landing)), max(high, max(origin, landing))
                strongest = max(strongest, abs(samples.force[i, side]))
            if 1.0 - below[i + 1] < faint:
                break
        sizing.support[node, 0], sizing.support[node, 1], sizing.strongest[node] = low, high, strongest


@kernel
def _want_widths(
    profile: Profile, start: Indices, stencils: Array, force: Array, criteria: Criteria, wanted: Array
) -> None:
    """Widths that even out the errors of fourth order, in F and in the averages of G."""
    edges, below = profile.edges, profile.below
    for node in range(start.size - 1):
        for i in range(start[node] + 2, start[node + 1] - 2):
            fourth = 0.0
            for k in range(4):
                fourth += stencils[i, k, 2] * (below[i + neighbour(k)] - below[i])
            # A far field weighs more in the averages, so a tail needs more than its share of cells.
            leverage = 1.0 / math.sqrt(4.0 * abs(below[i] * (1.0 - below[i])) + 1e-4)
            width, bend = edges[i + 1] - edges[i], force[i, 0] - 2.0 * force[i, 1] + force[i, 2]
            roughness = min(bend * bend / (criteria.mean_square + 1e-300), 1.0) * abs(below[i + 1] - below[i])
            demand = abs(fourth) * leverage + _BEND_WEIGHT * roughness / width**4
            wanted[i] = criteria.spacing / math.sqrt(math.sqrt(criteria.importance[node] * demand + 1e-300))


@kernel
def _attend_to_breakpoints(edges: Array, start: Indices, criteria: Criteria, sizing: Sizing) -> None:
    """Ask for an edge on each, and for cells there that resolve the layer (or are a quarter as wide)."""
    layer = min(criteria.layer, 1.0) / 2 if criteria.layer > 0.0 else math.inf
    for node in range(start.size - 1):
        low, high = sizing.support[node, 0], sizing.support[node, 1]
        room = MARGIN / 3 * (high - low)
        finest = criteria.spacing * layer / math.sqrt(math.sqrt(criteria.importance[node]))
        for k in range(criteria.breakpoints.shape[1]):
            point, i = criteria.breakpoints[node, k], start[node] + 1
            if low - room < point < high + room:
                while i < start[node + 1] - 2 and edges[i] + edges[i + 1] < 2.0 * point:
                    i += 1
                width = edges[i + 1] - edges[i]
                sizing.stale[node] |= abs(edges[i] - point) > 1e-12 * abs(point) + 1e-9 * width
                sizing.wanted[i] = min(sizing.wanted[i], max(finest, width / 4))


@kernel
def _grade(edges: Array, start: Indices, sizing: Sizing) -> None:
    """Limit how fast the wanted width varies, and mark the meshes that are too short, coarse or fine."""
    wanted, growth = sizing.wanted, sizing.growth
    for node in range(start.size - 1):
        first, last = start[node], start[node + 1] - 1
        low, high = sizing.support[node, 0], sizing.support[node, 1]
        margin = MARGIN * (high - low)
        unfit = edges[first + 1] > low - margin / 3 or edges[last - 1] < high + margin / 3
        for i in range(first, last):
            wanted[i + 1] = min(wanted[i + 1], wanted[i] + growth * (edges[i + 1] - edges[i]))
        enough = 0.0
        for i in range(last, first, -1):
            width = edges[i] - edges[i - 1]
            wanted[i - 1] = min(wanted[i - 1], wanted[i] + growth * width)
            wanted[i] = max(wanted[i], NARROWEST + 1e-9 * abs(edges[i]))  # rounding would swamp a finer cell
            cells = 2.0 * width / (wanted[i - 1] + wanted[i])
            unfit |= cells > _SLACK
            if low - margin < edges[i] and edges[i - 1] < high + margin:
                enough += cells
        sizing.stale[node] |= unfit or last - first > _SLACK * enough + 6
