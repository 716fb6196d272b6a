"""When each block of examples is presented, and the visits that this makes on a time grid.

Presentation times are drawn in continuous time, so two grids share them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, kernel

from .sobol import random_net, uniforms

Indices = NDArray[np.int64]
_GOLDEN = (5**0.5 - 1) / 2

REDONE, EARLY, LATE = range(3)
"""The presentations of a visit at t_k: in the half step before it, after it, and after that."""


class Arrivals(NamedTuple):
    """Presentations, sorted by block and then by time."""

    block: Indices
    time: Array


class Visits(NamedTuple):
    """The steps at which each block needs its field. A block's visits are consecutive and in order."""

    first: Indices  # [block + 1]: each block's first visit
    block: Indices
    step: Indices
    counts: Indices  # [visit, 3]: presentations that are REDONE, EARLY and LATE
    draw: Indices  # 2a for a visit that starts with the block's presentation a; 2a + 1 if it only redoes it
    by_step: Indices  # the visits, sorted by step
    step_start: Indices  # [step + 1]: where each step starts in `by_step`


def seen_share(order: str, epoch: float, end: float) -> float:
    """The share of the examples that are presented before `end`. Only those are sampled."""
    return float(-np.expm1(-end / epoch)) if order == "random" else min(end / epoch, 1.0)


def draw_arrivals(order: str, epoch: float, end: float, blocks: int, rng: np.random.Generator) -> Arrivals:
    """Presentation times before `end`, given that there is at least one."""
    # Neighbouring blocks start together, and so fill the field's distribution evenly at that time.
    opening = (np.arange(blocks) + rng.random()) / blocks * seen_share(order, epoch, end)
    if order == "random":
        phase = _poisson(-np.log1p(-opening), end / epoch, rng)
    else:
        epochs = int(np.ceil(end / epoch))
        later = uniforms(random_net(blocks, epochs, rng).points()[1:]) if order == "shuffled" else opening
        phase = np.vstack([opening, np.arange(1, epochs)[:, None] + later])
    time = phase.T * epoch
    inside = time < end
    return Arrivals(np.arange(blocks).repeat(inside.sum(axis=1)), time[inside])


def _poisson(opening: Array, end: float, rng: np.random.Generator) -> Array:
    """[presentation, block]: a process of unit rate, or infinity once past `end`.

    The blocks, ranked by their last presentation, take their next gaps from a randomly shifted lattice. Each
    gap is exponential whatever the past, but at any time the long waits come in their exact proportion.
    """
    lattice = np.arange(len(opening)) * _GOLDEN % 1
    rows, ranked, clock = [opening], np.arange(len(opening)), opening
    while len(ranked):
        shifted = lattice[: len(ranked)] + rng.random()
        clock = clock - np.log1p((shifted >= 1) - shifted)
        order = np.argsort(clock)[: np.count_nonzero(clock < end)]
        ranked, clock = ranked[order], clock[order]
        rows.append(np.full(len(opening), np.inf))
        rows[-1][ranked] = clock
    return np.array(rows)


def half_steps(nodes: Array) -> Array:
    """The nodes and the midpoints between them."""
    return np.interp(np.arange(2 * len(nodes) - 1) / 2, np.arange(len(nodes)), nodes)


def plan_visits(arrivals: Arrivals, blocks: int, nodes: Array) -> Visits:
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
