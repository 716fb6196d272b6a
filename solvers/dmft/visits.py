"""The visits that presentations make on a time grid: the steps at which a block needs its field."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, kernel

from .arrivals import Arrivals
from .replica import Indices

REDONE, EARLY, LATE = range(3)
"""The presentations of a visit at t_k: in the half step before it, after it, and after that."""


class Visits(NamedTuple):
    """A block's visits are consecutive and in order."""

    first: Indices  # [block + 1]: each block's first visit
    block: Indices
    step: Indices
    counts: Indices  # [visit, 3]: presentations that are REDONE, EARLY and LATE
    draw: Indices  # 2a for a visit that starts with the block's presentation a; 2a + 1 if it only redoes it
    by_step: Indices  # the visits, sorted by step
    step_start: Indices  # [step + 1]: where each step starts in `by_step`


def half_steps(nodes: Array) -> Array:
    """The nodes and the midpoints between them."""
    return np.interp(np.arange(2 * len(nodes) - 1) / 2, np.arange(len(nodes)), nodes)


def plan_visits(arrivals: Arrivals, nodes: Array) -> Visits:
    blocks = len(arrivals.weight)
    half = np.searchsorted(half_steps(nodes), arrivals.time, side="right") - 1
    room = min(2 * len(half), blocks * len(nodes))
    block, step, draw = np.empty((3, room), np.int64)
    counts = np.zeros((room, 3), np.int64)
    total = _list_visits(arrivals.block, half, block, step, counts, draw)
    block, step = block[:total], step[:total]
    first = np.r_[0, np.cumsum(np.bincount(block, minlength=blocks))]
    step_start = np.r_[0, np.cumsum(np.bincount(step, minlength=len(nodes)))]
    by_step = np.argsort(step.astype(np.uint16), kind="stable")
    return Visits(first, block, step, counts[:total], draw[:total], by_step, step_start)


@kernel
def _list_visits(
    owner: Indices, half: Indices, block: Indices, step: Indices, counts: Indices, draw: Indices
) -> int:
    total = opening = 0
    for arrival in range(len(half)):
        if owner[arrival] != owner[opening]:
            opening = arrival
        late = half[arrival] & 1
        for again in range(1 + late):
            k = half[arrival] // 2 + again
            visit = total - 1
            while visit >= 0 and block[visit] == owner[arrival] and step[visit] > k:
                visit -= 1
            if visit < 0 or block[visit] != owner[arrival] or step[visit] != k:
                visit, total = total, total + 1
                block[visit], step[visit] = owner[arrival], k
                draw[visit] = 2 * (arrival - opening) + 1
            if not again and draw[visit] & 1:
                draw[visit] = 2 * (arrival - opening)
            counts[visit, REDONE if again else EARLY + late] += 1
    return total
