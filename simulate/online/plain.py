"""On-line learning by equation (3) alone: feeding the loop in `updates`, and stopping it at any update."""

import math

import numpy as np

from dynrep.theory import Indices

from ..data import Task
from ..learner import OutOfRange, StudentState, Tick
from ..packed.bits import Singles, pad
from .anchor import Anchor
from .orders import Stream, block_size, updates_per_stretch
from .updates import Data, Dynamics, Scratch, State, learn, normalise

_MAX_ZOOM = 2.0**20
_NEVER = 2**62


class PlainOnline:
    """Only whole blocks change the weights. The rest of the way to an output time is done on a copy, so
    that the output times have no effect on the rounding.
    """

    def __init__(self, task: Task, stream: Stream) -> None:
        model, n = task.model, len(task.start)
        self.gain = 1.0
        self.events: dict[str, float] = {}
        self._dynamics = Dynamics(
            rule=model.rule.scalar_address,
            schedule=model.update.schedule.native,
            gain=self.gain,
            gamma=float(model.update.gamma),
            n=n,
            batch_size=model.update.batch_size,
            block_size=block_size(model.update.batch_size),
            epoch=_NEVER if math.isinf(model.alpha) else len(task.examples),
        )
        scale = math.sqrt(model.student.q0) / math.sqrt(n) or 1.0
        self._weights, self._anchor = pad(task.start / scale), Anchor(task.examples)
        self._state = State(
            0, scale, 0, 0.0, float(n) if model.student.q0 else 0.0, self._dynamics.epoch, 0.0
        )
        self._stream, self._examples, self._waiting = stream, task.examples, np.empty(0, np.int64)
        self._scratch = Scratch.for_block(self._dynamics.block_size)
        self._shown = self._weights, self._state

    def advance(self, t: float, tick: Tick) -> None:
        if self.gain != self._dynamics.gain:
            self._present(len(self._waiting), tick)
            self._dynamics = self._dynamics._replace(gain=self.gain)
        n, batch_size = self._dynamics.n, self._dynamics.batch_size
        stretch = updates_per_stretch(n, batch_size)
        while (left := round(t * n) - self._state.update - len(self._waiting) // batch_size) > 0:
            self._examples, rows = self._stream.take(min(left, stretch) * batch_size)
            self._waiting = np.concatenate([self._waiting, rows])
            self._present(len(self._waiting) // self._dynamics.block_size * self._dynamics.block_size, tick)
        copy = pad(self._weights)
        self._shown = copy, self._learn(self._waiting, copy) if len(self._waiting) else self._state

    def student(self) -> StudentState:
        weights, state = self._shown
        if not state.share:
            return StudentState(weights[: self._dynamics.n], state.scale, state.hidden)
        total, fields = self._anchor.total(weights[: self._dynamics.n], state.share)
        return StudentState(total, state.scale, state.hidden, fields)

    def _present(self, count: int, tick: Tick) -> None:
        rows, self._waiting = self._waiting[:count], self._waiting[count:]
        while len(rows):
            before, self._state = self._state, self._learn(rows, self._weights)
            rows = rows[(self._state.update - before.update) * self._dynamics.batch_size :]
            if self._state.left_in_epoch <= 0:
                self._zoom_in()
            tick(self._state.update / self._dynamics.n)

    def _learn(self, rows: Indices, weights: Singles) -> State:
        data = Data(self._examples.bits, self._examples.z, self._anchor.fields)
        state = State(*learn(self._dynamics, data, rows, weights, self._scratch, self._state))
        if math.isinf(state.scale):
            raise OutOfRange(state.update / self._dynamics.n)
        return state

    def _zoom_in(self) -> None:
        """Anchor J, so that a step moves its own field by about the length of the float32 weights."""
        state, n = self._state, self._dynamics.n
        wanted = min(_MAX_ZOOM, 1 / (state.largest_step * math.sqrt(n)))
        zoom, share = self._anchor.absorb(self._weights[:n], state.share, wanted)
        scale, hidden, factor, squares = normalise(self._weights, n, state.scale / zoom, state.hidden)
        self._state = State(state.update, scale, hidden, share * factor, squares, self._dynamics.epoch, 0.0)
