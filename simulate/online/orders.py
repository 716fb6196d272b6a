"""Which example comes next. A stream gives the same sequence however it is cut into pieces."""

import math
from typing import Protocol

import numpy as np

from dynrep.theory import Array, Indices, kernel

from ..data import Examples, Task, draw_examples
from ..packed.bits import padded
from ..packed.rows import TOGETHER

_POOL_BYTES = 2**22
_POOL_ROWS = 2**13
_WEIGHTS_PER_STRETCH = 2**31
_EXAMPLES_PER_STRETCH = 2**16


class Stream(Protocol):
    def take(self, count: int) -> tuple[Examples, Indices]:
        """The next `count` examples, as rows of a set. Fewer, in whole blocks, if the set ends first."""


def block_size(batch_size: int) -> int:
    """The examples that on-line learning handles at once, which is a whole number of mini-batches."""
    return batch_size * max(1, TOGETHER // batch_size)


def updates_per_stretch(weights: int, batch_size: int) -> int:
    """The updates in one call of a kernel: few enough for Ctrl-C to get through."""
    return max(1, min(_EXAMPLES_PER_STRETCH, _WEIGHTS_PER_STRETCH // weights) // batch_size)


def stream_for(task: Task) -> Stream:
    return _Infinite(task) if math.isinf(task.model.alpha) else _Reused(task)


class _Reused:
    """The training set, in the model's order."""

    def __init__(self, task: Task) -> None:
        self._task, self._position = task, 0
        self._deck = np.arange(len(task.examples), dtype=np.int64)

    def take(self, count: int) -> tuple[Examples, Indices]:
        order, rng, size = self._task.model.update.order, self._task.rng, len(self._deck)
        if order == "random":
            rows = (rng.random(count) * size).astype(np.int64)
        elif order == "shuffled":
            rows = np.empty(count, np.int64)
            self._position = _deal(self._deck, self._position, rng.random(count), rows)
        else:
            rows = np.arange(self._position, self._position + count, dtype=np.int64)
            rows -= rows // size * size  # several times faster than %
            self._position = (self._position + count) % size
        return self._task.examples, rows


@kernel
def _deal(deck: Indices, position: int, uniforms: Array, rows: Indices) -> int:
    """A Fisher–Yates shuffle, one element at a time, that starts again after each epoch."""
    for index in range(len(rows)):
        chosen = position + int(uniforms[index] * (len(deck) - position))
        rows[index] = deck[chosen]
        deck[chosen] = deck[position]
        deck[position] = rows[index]
        position = position + 1 if position + 1 < len(deck) else 0
    return position


class _Infinite:
    """α = ∞: every example is new. They are drawn in pools of a fixed size that fits the cache."""

    def __init__(self, task: Task) -> None:
        self._task = task
        rows = min(_POOL_ROWS, 8 * _POOL_BYTES // padded(task.n))
        block = block_size(task.model.update.batch_size)
        self._size = max(1, rows // block) * block
        self._pool, self._position = task.examples, self._size

    def take(self, count: int) -> tuple[Examples, Indices]:
        if self._position == self._size:
            task = self._task
            self._pool = draw_examples(task.model, task.eigenvalues, task.teacher, self._size, task.rng)
            self._position = 0
        start, self._position = self._position, min(self._position + count, self._size)
        return self._pool, np.arange(start, self._position, dtype=np.int64)
