"""On-line learning, equation (3): J += (η/N)(ξG − γJ), with ξG averaged over a mini-batch.

J is a float64 scale times float32 weights of order 1. Decay changes only the scale, so it is neither paid
for nor rounded away, and Q may have any size.
"""

import math
from typing import NamedTuple

import numpy as np

from dynrep.theory import Q_LIMIT, Array, fast_kernel, kernel, rate_at, rule_at

from .anchor import Anchor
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
_FADED = 2.0**-8  # the most that an epoch's steps moved their own fields, relative to the weights' length
_MAX_ZOOM = 2.0**20
_NEVER = 2**62
_SPACING = 2.0**-21  # of float32 numbers just below 8, which few weights reach
_SMALL_KICK = 2**12 * _SPACING
_GOLDEN = (math.sqrt(5) - 1) / 2


class _Law(NamedTuple):
    rule: int
    schedule: tuple[int, float, float]
    gain: float
    gamma: float
    n: int
    epoch: int
    """Updates between checks on whether the steps have faded."""


class _Data(NamedTuple):
    bits: Bits
    z: Array
    anchor_fields: Array


class _State(NamedTuple):
    update: int
    scale: float
    hidden: int
    share: float
    """The anchor's, or 0 without one."""
    squares: float
    """The sum of the squared weights, followed from step to step."""
    largest_step: float
    """In this epoch, in units of a weight."""


class Online:
    def __init__(self, task: Task, stream: Stream) -> None:
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self._model, self._stream, self._n = task.model, stream, len(task.start)
        scale = math.sqrt(task.model.q0) / math.sqrt(self._n) or 1.0
        self._weights, self._anchor = pad(task.start / scale), Anchor(task.examples)
        self._state = _State(0, scale, 0, 0.0, float(self._n) if task.model.q0 else 0.0, 0.0)
        self._kicks = np.empty(task.model.batch_size)
        examples = min(_EXAMPLES_PER_STRETCH, _WEIGHTS_PER_STRETCH // len(self._weights))
        self._stretch = max(1, examples // len(self._kicks))
        self._epoch = (
            _NEVER if math.isinf(task.model.alpha) else max(1, len(task.examples) // len(self._kicks))
        )
        self._rule, self._schedule = task.model.rule.scalar_address, task.model.schedule.native

    def advance(self, t: float, tick: Tick) -> None:
        law = _Law(self._rule, self._schedule, self.gain, float(self._model.gamma), self._n, self._epoch)
        while (left := round(t * self._n) - self._state.update) > 0:
            examples, rows = self._stream.take(min(left, self._stretch) * len(self._kicks))
            while len(rows):
                before, data = self._state, _Data(examples.bits, examples.z, self._anchor.fields)
                self._state = _State(*_learn(law, data, rows, self._weights, self._kicks, before))
                if math.isinf(self._state.scale):
                    raise OutOfRange(self._state.update / self._n)
                if self._state.update % self._epoch == 0 and self._state.largest_step:
                    self._zoom_in()
                rows = rows[(self._state.update - before.update) * len(self._kicks) :]
                tick(self._state.update / self._n)

    def student(self) -> Student:
        weights, state = self._weights[: self._n], self._state
        if not state.share:
            return Student(weights.copy(), state.scale, state.hidden)
        total, fields = self._anchor.total(weights, state.share)
        return Student(total, state.scale, state.hidden, fields)

    def _zoom_in(self) -> None:
        """Anchor J, so that a step moves its own field by about the length of the float32 weights."""
        state = self._state
        wanted = min(_MAX_ZOOM, 1 / (state.largest_step * math.sqrt(self._n)))
        zoom, share = self._anchor.absorb(self._weights[: self._n], state.share, wanted)
        scale, hidden, factor, squares = _normalise(self._weights, self._n, state.scale / zoom, state.hidden)
        self._state = _State(state.update, scale, hidden, share * factor, squares, 0.0)


@kernel
def _learn(
    law: _Law, data: _Data, rows: Indices, weights: Singles, kicks: Array, state: _State
) -> tuple[int, float, int, float, float, float]:
    """Present `rows`, and return the new state.

    It returns early with an infinite scale if Q leaves the range, and after an epoch of faded steps.
    """
    update, scale, hidden, share, squares, largest_step = state
    bits, z, anchor_fields = data
    n, batch_size, left_in_epoch = law.n, len(kicks), law.epoch - update % law.epoch
    for first in range(0, len(rows), batch_size):
        rate = law.gain * rate_at(law.schedule, update / n) / n
        update += 1
        overlap = 0.0
        for member in range(batch_size):
            row, upcoming = rows[first + member], rows[min(first + member + _LOOK_AHEAD, len(rows) - 1)]
            field = row_dot(bits, row, upcoming, weights)
            x = scale * (field + share * anchor_fields[row] if share else field)
            kicks[member] = rate / batch_size * rule_at(law.rule, x, z[row])
            overlap += kicks[member] * field
        scale *= 1 - rate * law.gamma
        for member in range(batch_size):
            kick = kicks[member]
            if kick == 0:
                continue
            if squares == 0 or not abs(kick) < _LARGE_KICK * abs(scale):
                factor = scale / kick if squares or share else 0.0
                _multiply(weights, factor)
                scale, share, squares = kick, share * factor, math.inf
            step = kick / scale
            add_row(bits, rows[first + member], np.float32(_dithered(step, update)), n, weights)
            squares += step * step * n + 2 * overlap / scale
            overlap, largest_step = 0.0, max(largest_step, abs(step))
        if not n / 2 <= squares < 4 * n or abs(scale) < _TINY_SCALE or update % _RECOUNT_EVERY == 0:
            scale, hidden, factor, squares = _normalise(weights, n, scale, hidden)
            share *= factor
        if not scale * scale * squares <= Q_LIMIT:
            scale = math.inf
            break
        left_in_epoch -= 1
        if left_in_epoch == 0:
            if 0 < largest_step * math.sqrt(n) < _FADED:
                break
            left_in_epoch, largest_step = law.epoch, 0.0
    return update, scale, hidden, share, squares, largest_step


@kernel
def _dithered(step: float, update: int) -> float:
    """A small step, moved by up to half a spacing. Equal steps would otherwise all round the same way."""
    if abs(step) >= _SMALL_KICK:
        return step
    turn = update * _GOLDEN
    return step + _SPACING * (turn - np.floor(turn) - 0.5)


@fast_kernel
def _normalise(weights: Singles, n: int, scale: float, hidden: int) -> tuple[float, int, float, float]:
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
