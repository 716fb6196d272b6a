"""When each block of examples is presented. Times are continuous, so two grids can share them."""

from typing import NamedTuple

import numpy as np

from dynrep.theory import Array

from .replica import Indices
from .sobol import random_net, uniforms

LONG_WAIT = 5.0
"""In epochs. Where learning dies out, the few examples that wait longer than this come to drive it."""
EXTRA_SHARE = 0.04
"""Of the blocks: how many more stand for the long waits, at each presentation."""

_TAIL_MEAN = 3.0  # the extra blocks wait this many times longer beyond LONG_WAIT than is natural
_GOLDEN = (5**0.5 - 1) / 2


class Timing(NamedTuple):
    order: str
    epoch: float
    long_waits: int = 0
    """For how many of its presentations an example's long waits are oversampled."""

    def seen_share(self, end: float) -> float:
        """The share of the examples that is sampled. If many are never presented, those are left out."""
        epochs = end / self.epoch
        if self.order != "random":
            return min(epochs, 1.0)
        return 1.0 if epochs > LONG_WAIT else float(-np.expm1(-epochs))


class Arrivals(NamedTuple):
    """Presentations, sorted by block and then by time."""

    block: Indices
    time: Array
    weight: Array  # [block]: the share of all examples that it stands for


def draw_arrivals(timing: Timing, end: float, blocks: int, rng: np.random.Generator) -> Arrivals:
    """Presentation times before `end`, for `blocks` blocks and any extra ones."""
    seen, epochs = timing.seen_share(end), end / timing.epoch
    # Neighbouring blocks start together, and so fill the field's distribution evenly at that time.
    opening = (np.arange(blocks) + rng.random()) / blocks * seen
    if timing.order == "random":
        phase, weight = _poisson(opening, epochs, timing.long_waits, rng)
    else:
        count = int(np.ceil(epochs))
        later = (
            uniforms(random_net(blocks, count, rng).points()[1:]) if timing.order == "shuffled" else opening
        )
        phase, weight = np.vstack([opening, np.arange(1, count)[:, None] + later]), np.ones(blocks)
    time = phase.T * timing.epoch
    inside = time < end
    return Arrivals(
        np.arange(len(weight)).repeat(inside.sum(axis=1)), time[inside], weight * seen / weight.sum()
    )


def _poisson(opening: Array, end: float, long_waits: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """A process of unit rate, as [presentation, block] with infinity past `end`, and the blocks' weights.

    The blocks, ranked by their last presentation, take their next waits from a randomly shifted lattice. Each
    wait is exponential whatever the past, but at any time the long ones come in their exact proportion.
    """
    count, extra = len(opening), int(np.ceil(EXTRA_SHARE * len(opening)))
    room = count + long_waits * extra
    lattice, weight, rows = np.arange(room) * _GOLDEN % 1, np.ones(room), list[Array]()
    ranked, clock, quantile = np.arange(count), np.zeros(count), opening
    while len(ranked):
        splitting = int(np.searchsorted(clock, end - LONG_WAIT)) if len(rows) < long_waits else 0
        quantile[:splitting] *= -np.expm1(-LONG_WAIT)
        following = clock - np.log1p(-quantile)
        if splitting:  # copies of some blocks take over the weight of all their long waits
            parents, wait, weight[count : count + extra] = _long_waits(weight[ranked[:splitting]], extra, rng)
            weight[ranked[:splitting]] *= -np.expm1(-LONG_WAIT)
            for row in rows:
                row[count : count + extra] = row[ranked[parents]]
            ranked = np.concatenate([ranked, count + np.arange(extra)])
            following = np.concatenate([following, clock[parents] + wait])
            count += extra
        order = np.argsort(following)[: np.count_nonzero(following < end)]
        ranked, clock = ranked[order], following[order]
        rows.append(np.full(room, np.inf))
        rows[-1][ranked] = clock
        quantile = lattice[: len(ranked)] + rng.random()
        quantile -= quantile >= 1
    return np.array(rows)[:, :count], weight[:count]


def _long_waits(weight: Array, count: int, rng: np.random.Generator) -> tuple[Indices, Array, Array]:
    """Parents chosen by weight, waits beyond LONG_WAIT with a stretched tail, and weights that undo both."""
    beyond = -_TAIL_MEAN * np.log1p(-((np.arange(count) * _GOLDEN + rng.random()) % 1))
    likelihood = _TAIL_MEAN * np.exp(beyond / _TAIL_MEAN - beyond)
    share = weight.sum() * np.exp(-LONG_WAIT) * likelihood / count
    return choose_by_weight(weight, count, rng), LONG_WAIT + beyond, share


def choose_by_weight(weight: Array, count: int, rng: np.random.Generator) -> Indices:
    """Systematic sampling: each index comes up in proportion to its weight, to within one."""
    running = np.cumsum(weight)
    return np.searchsorted(running[:-1], (np.arange(count) + rng.random()) / count * running[-1])
