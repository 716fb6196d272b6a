"""The training fields of on-line learning, read from the blocks' histories after a run.

Given an example's visits, its field at any other time is Gaussian. For the sign error, averaging the chance
of an error removes that part of the sampling noise. Any other error is averaged over two opposite draws.
"""

from typing import NamedTuple

import numpy as np

from dynrep.theory import (
    LANES,
    Array,
    Indices,
    Rows,
    dot,
    fast_kernel,
    filled,
    load,
    rule_over,
    store,
    subroutine,
    widened,
    zero_rows,
)

from .blocks import Blocks, Scratch, signal
from .visits import Visits
from .weights import Weights

# Abramowitz & Stegun 26.2.19: the Gaussian tail is ½(1 + d₁x + … + d₆x⁶)^−16, within 1e-6 in float32.
_TAIL = np.array([5.383e-6, 4.88906e-5, 3.80036e-5, 0.0032776263, 0.0211410061, 0.049867347], np.float32)
_FAR = np.float32(7)
_HALF, _ONE = np.float32(0.5), np.float32(1)


class Readout(NamedTuple):
    """The weights' moments at the watched nodes, in each node's unit, and room for one block's fields."""

    watched: Indices
    unit: Array  # [watched]
    R: Array  # [watched, teacher field]
    b: Array  # [watched]
    Delta: Array  # [watched]
    C: Array  # [step, watched]
    K: Array  # [step, watched]
    loading: Array  # [visit of the block, watched]: of h on each innovation
    mean: Rows  # [watched]
    spread: Array  # [watched]
    sign: Rows  # of z
    errors: Array  # [watched]


def start_readout(weights: Weights, unit: Array, watched: Indices, most_visits: int) -> Readout:
    scale, steps, count = 1 / unit[watched], len(unit), len(watched)
    return Readout(
        watched,
        unit[watched],
        weights.R[watched] * scale[:, None],
        weights.b[watched] * scale,
        weights.C[watched, watched] * scale**2,
        np.ascontiguousarray(weights.C[watched, :steps].T * scale),
        np.ascontiguousarray(weights.response[watched, 1:].T * unit[:, None] * scale),
        np.zeros((most_visits, count)),
        zero_rows(count),
        np.zeros(count),
        zero_rows(1),
        np.zeros(count),
    )


@fast_kernel
def condition(blocks: Blocks, visits: Visits, readout: Readout, block: int) -> None:
    """Fill in the mean and spread of x at each watched node, given the block's visits before it."""
    watched, loading, factor, step = readout.watched, readout.loading, blocks.factor, visits.step
    first, stop = visits.first[block], np.uint64(len(watched))
    row, start, known = blocks.factor_start[block], np.uint64(0), 0
    for past in range(visits.first[block + 1] - first):
        then = step[first + past]
        while start < stop and watched[start] <= then:
            start += np.uint64(1)
        for node in range(start, stop):
            loading[past, node] = readout.C[then, node]
        for column in range(past):
            entry = factor[row + column]
            for node in range(start, stop):
                loading[past, node] -= entry * loading[column, node]
        row += past + 1
        entry = factor[row - 1]
        for node in range(start, stop):
            loading[past, node] *= entry

    for place in range(len(watched)):
        while first + known < visits.first[block + 1] and step[first + known] < watched[place]:
            known += 1
        cavity = signal(blocks.y, block, readout.R, place, 1.0)
        memory, variance = filled(readout.b[place]), readout.Delta[place]
        for past in range(known):
            entry, echo = loading[past, place], readout.K[np.uint64(step[np.uint64(first + past)]), place]
            variance -= entry * entry
            cavity = cavity + filled(entry) * load(blocks.innovations, first + past)
            memory = memory + filled(echo) * load(blocks.kicks, first + past)
        store(readout.mean, place, memory + cavity)
        readout.spread[place] = np.sqrt(max(variance, 0.0))


@fast_kernel
def add_sign_errors(blocks: Blocks, visits: Visits, readout: Readout, start: int, stop: int) -> None:
    """Add Prob(xz < 0) of each example in a range of blocks to `readout.errors`."""
    sign, wrong, rows = readout.sign, readout.errors, readout.mean
    flat = rows.reshape(-1)
    for block in range(start, stop):
        condition(blocks, visits, readout, block)
        for lane in range(LANES):
            sign[0, lane] = np.sign(blocks.z[block, lane])
        for place in range(len(rows)):
            scale = filled(1 / max(readout.spread[place], 1e-30)) * load(sign, 0)
            store(rows, place, scale * load(rows, place))
        _gaussian_tail(flat)
        for place in range(len(rows)):
            wrong[place] += dot(load(rows, place), filled(1.0)) * blocks.mass[block]


@fast_kernel
def add_errors(
    blocks: Blocks, visits: Visits, readout: Readout, start: int, error: int, normals: Rows, scratch: Scratch
) -> None:
    """The same for any `error`, and one block for each row of `normals`."""
    x, G = scratch.x, scratch.G
    for block in range(start, start + len(normals)):
        condition(blocks, visits, readout, block)
        for place in range(len(readout.mean)):
            for side in -1.0, 1.0:
                shift = filled(side * readout.spread[place]) * load(normals, block - start)
                store(x, 0, widened(load(readout.mean, place) + shift, readout.unit[place]))
                rule_over(error, x, blocks.z[block], G)
                total = 0.0
                for lane in range(LANES):
                    total += G[lane]
                readout.errors[place] += total * blocks.mass[block] / 2


@subroutine
def _gaussian_tail(values: Rows) -> None:
    """Replace each value by the chance that a standard normal exceeds it."""
    for i in range(len(values)):
        distance = min(abs(values[i]), _FAR)
        series = np.float32(0)
        for power in range(6):
            series = (series + _TAIL[power]) * distance
        root = _ONE / (_ONE + series)
        for _ in range(4):
            root *= root
        values[i] = _HALF * root if values[i] > 0 else _ONE - _HALF * root
