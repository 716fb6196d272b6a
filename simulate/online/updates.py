"""The compiled loop of on-line learning, equation (3): J += (η/N)(ξG − γJ), averaged over a mini-batch.

J is a float64 scale times float32 weights of order 1. Decay changes only the scale, so it is neither paid
for nor rounded away, and Q may have any size.

Updates go in blocks of about four examples. Their fields are computed together, and each is then corrected
for the kicks before it in the block, through the exact overlaps of the inputs.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import GOLDEN, Q_LIMIT, Array, Indices, fast_kernel, kernel, rate_at, rule_at

from ..learner import SMALLEST_EXPONENT, hide_underflow
from ..packed.bits import Bits, Singles
from ..packed.rows import TOGETHER, add_row, add_rows, differences, dot_rows

FADED = 2.0**-8
"""An epoch's steps have faded if none moved its own field by this share of the weights' length."""

_LARGE_KICK = 256.0  # in units of a weight; beyond it the kick sets the scale
_TINY_SCALE = 2.0 ** (SMALLEST_EXPONENT - 20)
_SPACING = 2.0**-21  # of float32 numbers just below 8, which few weights reach
_SMALL_STEP = 2**12 * _SPACING


class Dynamics(NamedTuple):
    rule: int
    schedule: tuple[int, float, float]
    gain: float
    gamma: float
    n: int
    batch_size: int
    block_size: int
    epoch: int
    """Examples between checks on whether the steps have faded."""


class Data(NamedTuple):
    bits: Bits
    z: Array
    anchor_fields: Array


class Scratch(NamedTuple):
    """Room for one block: each example's field, and the list of kicks that are not zero."""

    fields: Array
    kicks: Array
    kicked_rows: Indices
    steps: Singles

    @classmethod
    def for_block(cls, block_size: int) -> "Scratch":
        size = block_size + TOGETHER
        return cls(np.zeros(size), np.zeros(size), np.zeros(size, np.int64), np.zeros(size, np.float32))


class State(NamedTuple):
    update: int
    scale: float
    hidden: int
    share: float
    """The anchor's, or 0 without one."""
    squares: float
    """The sum of the squared weights."""
    left_in_epoch: int
    largest_step: float
    """In this epoch, in units of a weight."""


@kernel
def learn(
    dynamics: Dynamics, data: Data, rows: Indices, weights: Singles, scratch: Scratch, state: State
) -> tuple[int, float, int, float, float, int, float]:
    """Present `rows`, and return the new state.

    It returns early, with an infinite scale, if Q leaves the range; and after an epoch of faded steps.
    """
    update, scale, hidden, share, squares, left_in_epoch, largest_step = state
    fields, kicks, kicked_rows, steps = scratch
    bits, z, anchor_fields = data
    n, per_weight, per_example = dynamics.n, 1 / dynamics.n, 1 / dynamics.batch_size
    for start in range(0, len(rows), dynamics.block_size):
        stop = min(start + dynamics.block_size, len(rows))
        for first in range(start, stop, TOGETHER):
            dot_rows(bits, rows, first, weights, fields, first - start)

        count = 0
        for first in range(start, stop, dynamics.batch_size):
            rate, earlier = dynamics.gain * per_weight * rate_at(dynamics.schedule, update / n), count
            for position in range(first, first + dynamics.batch_size):
                row = rows[position]
                x = scale * (fields[position - start] + (share * anchor_fields[row] if share else 0.0))
                for index in range(earlier):
                    x += kicks[index] * (n - 2 * differences(bits, row, kicked_rows[index]))
                kicks[count], kicked_rows[count] = rate * per_example * rule_at(dynamics.rule, x, z[row]), row
                count += kicks[count] != 0
            decay = 1 - rate * dynamics.gamma
            scale *= decay
            for index in range(earlier):
                kicks[index] *= decay
            update += 1

        largest, rescaled = 0.0, False
        for index in range(count):
            largest = max(largest, abs(kicks[index])) if math.isfinite(kicks[index]) else math.inf
        if largest:
            if squares == 0 or not largest < _LARGE_KICK * abs(scale):
                factor = scale / largest if squares or share else 0.0
                _multiply(weights, factor)
                scale, share, rescaled = largest, share * factor, True
            for index in range(count + TOGETHER - 1):
                steps[index] = _dithered(kicks[index] / scale, update + index) if index < count else 0.0
            for first in range(0, count, TOGETHER):
                if first + 1 == count:
                    squares = add_row(bits, kicked_rows, steps, first, n, weights)
                else:
                    squares = add_rows(bits, kicked_rows, steps, first, n, weights)
            largest_step = max(largest_step, largest / abs(scale))

        if rescaled or not n / 2 <= squares < 4 * n or abs(scale) < _TINY_SCALE:
            scale, hidden, factor, squares = normalise(weights, n, scale, hidden)
            share *= factor
        if not scale * scale * squares <= Q_LIMIT:
            scale = math.inf
            break
        left_in_epoch -= stop - start
        if left_in_epoch <= 0:
            if 0 < largest_step * math.sqrt(n) < FADED:
                break
            left_in_epoch, largest_step = dynamics.epoch, 0.0
    return update, scale, hidden, share, squares, left_in_epoch, largest_step


@kernel
def _dithered(step: float, update: int) -> float:
    """A small step, moved by up to half a spacing. Equal steps would otherwise all round the same way."""
    if abs(step) >= _SMALL_STEP:
        return step
    turn = update * GOLDEN
    return step + _SPACING * (turn - math.floor(turn) - 0.5)


@fast_kernel
def normalise(weights: Singles, n: int, scale: float, hidden: int) -> tuple[float, int, float, float]:
    """Move a power of two from the scale to the weights, to bring their mean square into [1, 4).

    Returns the scale, the hidden exponent, that power, and the sum of squares.
    """
    squares = 0.0
    for index in range(n):
        squares += np.float64(weights[index]) * weights[index]
    if scale == 0:
        _multiply(weights, 0.0)
        return 1.0, 0, 0.0, 0.0
    factor = math.ldexp(1.0, -((math.frexp(squares / n)[1] - 1) // 2)) if squares else 1.0
    if factor != 1:
        _multiply(weights, factor)
    shift, hidden = hide_underflow(scale / factor, hidden)
    return scale / factor * shift, hidden, factor, squares * factor * factor


@kernel
def _multiply(weights: Singles, factor: float) -> None:
    for index in range(len(weights)):
        weights[index] *= factor
