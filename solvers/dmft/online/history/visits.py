"""The visits that presentations make on a time grid: the steps at which a block needs its field."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, Indices, kernel

from ...scheme import half_steps
from ..arrivals import Arrivals

REDONE, EARLY, LATE = range(3)
"""The presentations of a visit at t_k: in the half step before it, after it, and after that."""

_INDEX_CELLS = 8  # per half step


class Visits(NamedTuple):
    """A block's visits are consecutive and in order."""

    first: Indices  # [block + 1]: each block's first visit
    block: Indices
    step: Indices
    counts: NDArray[np.int32]  # [visit, 3]: presentations that are REDONE, EARLY and LATE
    draw: Indices  # 2a for a visit that starts with the block's presentation a; 2a + 1 if it only redoes it
    by_step: Indices  # the visits, sorted by step
    step_start: Indices  # [step + 1]: where each step starts in `by_step`


def plan_visits(arrivals: Arrivals, nodes: Array) -> Visits:
    """`nodes` are in epochs."""
    blocks, edges = len(arrivals.weight), half_steps(nodes)
    index = np.searchsorted(edges[1:-1], np.linspace(0, edges[-1], _INDEX_CELLS * len(edges) + 1))
    edges[-1] = np.inf
    room = min(2 * int(arrivals.counts.sum()), blocks * len(nodes))
    block, step, draw, by_step = np.empty((4, room), np.int64)
    first, step_start = np.zeros(blocks + 1, np.int64), np.zeros(len(nodes) + 1, np.int64)
    visits = Visits(first, block, step, np.zeros((room, 3), np.int32), draw, by_step, step_start)
    _list_visits(arrivals, edges, index, (len(index) - 1) / nodes[-1], visits)
    _sort_by_step(visits)
    used = slice(first[-1])
    return Visits(first, block[used], step[used], visits.counts[used], draw[used], by_step[used], step_start)


@kernel
def _list_visits(arrivals: Arrivals, edges: Array, index: Indices, scale: float, visits: Visits) -> None:
    """`index[int(scale·t)]` is a half step at or shortly before time t."""
    first, block, step, counts, draw, _, _ = visits
    phase = arrivals.phase
    total = 0
    for owner in range(len(phase)):
        for turn in range(arrivals.counts[owner]):
            half = index[int(phase[owner, turn] * scale)]
            while edges[half + 1] <= phase[owner, turn]:
                half += 1
            late = half & 1
            for again in range(1 + late):
                k, visit = half // 2 + again, total - 1
                while visit >= first[owner] and step[visit] > k:
                    visit -= 1
                if visit < first[owner] or step[visit] != k:
                    visit, total = total, total + 1
                    block[visit], step[visit], draw[visit] = owner, k, 2 * turn + 1
                if not again and draw[visit] & 1:
                    draw[visit] = 2 * turn
                counts[visit, REDONE if again else EARLY + late] += 1
        first[owner + 1] = total


@kernel
def _sort_by_step(visits: Visits) -> None:
    step, start = visits.step, visits.step_start
    for visit in range(visits.first[-1]):
        start[step[visit]] += 1
    for k in range(1, len(start)):
        start[k] += start[k - 1]
    for visit in range(visits.first[-1] - 1, -1, -1):
        start[step[visit]] -= 1
        visits.by_step[start[step[visit]]] = visit
