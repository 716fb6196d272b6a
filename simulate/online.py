"""On-line learning, equation (3): J += (η/N)(ξG − γJ), with ξG averaged over a mini-batch.

J is a float64 scale times float32 weights of order 1. Decay changes only the scale, so it is neither paid
for nor rounded away, and Q may have any size.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import Q_LIMIT, Array, fast_kernel, kernel, rate_at, rule_at

from .examples import Task
from .learner import SMALLEST_EXPONENT, OutOfRange, Student, Tick, hide_underflow
from .orders import Stream
from .packed import Bits, Indices, Singles, add_row, pad, row_dot

_WEIGHTS_PER_STRETCH = 2**31
_EXAMPLES_PER_STRETCH = 2**16
_LOOK_AHEAD = 2  # steps for which a row's prefetch runs ahead
_RECOUNT_EVERY = 1024  # updates between exact sums of the squared weights
_LARGE_KICK = 256.0  # in units of a weight; beyond it the kick sets the scale
_TINY_SCALE = 2.0 ** (SMALLEST_EXPONENT - 20)
_SPACING = 2.0**-21  # of float32 numbers just below 8, which few weights reach
_SMALL_KICK = 2**12 * _SPACING
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Law(NamedTuple):
    rule: int
    schedule: tuple[int, float, float]
    gain: float
    gamma: float
    n: int


class _State(NamedTuple):
    update: int
    scale: float
    hidden: int
    squares: float
    """The sum of the squared weights, followed from step to step."""


class Online:
    def __init__(self, task: Task, stream: Stream) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self._model, self._stream, self._n = task.model, stream, len(task.start)
        scale = math.sqrt(task.model.q0) / math.sqrt(self._n) or 1.0
        self._weights = pad(task.start / scale)
        self._state = _State(0, scale, 0, float(self._n) if task.model.q0 else 0.0)
        self._kicks = np.empty(task.model.batch_size)
        examples = min(_EXAMPLES_PER_STRETCH, _WEIGHTS_PER_STRETCH // len(self._weights))
        self._stretch = max(1, examples // len(self._kicks))

    def advance(self, t: float, tick: Tick) -> None:
        model = self._model
        law = _Law(model.rule.scalar_address, model.schedule.native, self.gain, float(model.gamma), self._n)
        while (left := round(t * self._n) - self._state.update) > 0:
            examples, rows = self._stream.take(min(left, self._stretch) * len(self._kicks))
            reached = _learn(law, examples.bits, examples.z, rows, self._weights, self._kicks, self._state)
            self._state = _State(*reached)
            if math.isinf(self._state.scale):
                raise OutOfRange(self._state.update / self._n)
            tick(self._state.update / self._n)

    def student(self) -> Student:
        return Student(self._weights[: self._n].copy(), self._state.scale, self._state.hidden)


@kernel
def _learn(
    law: _Law, bits: Bits, z: Array, rows: Indices, weights: Singles, kicks: Array, state: _State
) -> tuple[int, float, int, float]:
    """Present `rows`, and return the new state. Its scale is infinite if Q left the range."""
    update, scale, hidden, squares = state
    n, batch_size = law.n, len(kicks)
    for first in range(0, len(rows), batch_size):
        rate = law.gain * rate_at(law.schedule, update / n) / n
        update += 1
        overlap = 0.0
        for member in range(batch_size):
            row, upcoming = rows[first + member], rows[min(first + member + _LOOK_AHEAD, len(rows) - 1)]
            field = row_dot(bits, row, upcoming, weights)
            kicks[member] = rate / batch_size * rule_at(law.rule, scale * field, z[row])
            overlap += kicks[member] * field
        scale *= 1 - rate * law.gamma
        for member in range(batch_size):
            kick = kicks[member]
            if kick == 0:
                continue
            if squares == 0 or not abs(kick) < _LARGE_KICK * abs(scale):
                _multiply(weights, scale / kick if squares else 0.0)
                scale, squares = kick, math.inf
            step = _dithered(kick / scale, update)
            add_row(bits, rows[first + member], np.float32(step), n, weights)
            squares += step * step * n + 2 * overlap / scale
            overlap = 0.0
        if not n / 2 <= squares < 4 * n or abs(scale) < _TINY_SCALE or update % _RECOUNT_EVERY == 0:
            scale, hidden, squares = _normalise(weights, n, scale, hidden)
        if not scale * scale * squares <= Q_LIMIT:
            return update, math.inf, hidden, squares
    return update, scale, hidden, squares


@kernel
def _dithered(step: float, update: int) -> float:
    """A small step, moved by up to half a spacing. Equal steps would otherwise all round the same way."""
    if abs(step) >= _SMALL_KICK:
        return step
    turn = update * _GOLDEN
    return step + _SPACING * (turn - np.floor(turn) - 0.5)


@fast_kernel
def _normalise(weights: Singles, n: int, scale: float, hidden: int) -> tuple[float, int, float]:
    """Move a power of two between weights and scale, to bring the weights' mean square into [1, 4)."""
    squares = 0.0
    for index in range(n):
        squares += np.float64(weights[index]) * weights[index]
    factor = math.ldexp(1.0, -((math.frexp(squares / n)[1] - 1) // 2)) if squares and scale else 0.0
    if factor != 1:
        _multiply(weights, factor)
    if factor == 0:
        return 1.0, 0, 0.0
    shift, hidden = hide_underflow(scale / factor, hidden)
    return scale / factor * shift, hidden, squares * factor * factor


@kernel
def _multiply(weights: Singles, factor: float) -> None:
    for index in range(len(weights)):
        weights[index] *= factor
