"""What every way of learning offers to a run, and how weights of any size are held."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array, kernel

SMALLEST_EXPONENT = -400
"""Below 2^this, the rule is shown fields of that size, and the rest of the scale is only counted. So close
to x = 0 a rule is either proportional to x, or negligible, or kicks J to a size that forgets the past."""

_FORGETTING_EXPONENT = SMALLEST_EXPONENT + 100

SHRINKAGE = 16
"""Fields that follow the changes of J are computed afresh once J has shrunk by this factor."""
DEEPEST = 2.0**200
"""How far below |J| such fields are followed, before `lift` holds them there."""

Tick = Callable[[float], None]
"""Called with the time reached, between short stretches of work. It may raise."""


class OutOfRange(Exception):
    """Q passed its limit at `time`."""

    def __init__(self, time: float) -> None:
        self.time = time


@dataclass(frozen=True)
class StudentState:
    """The student at one moment: J = weights × scale × 2^hidden, and b is `bias` in the same unit."""

    weights: NDArray[Any]
    scale: float = 1.0
    hidden: int = 0
    fields: Array | None = None
    """weights·ξ + bias for each example, if the learner has them anyway."""
    above: Array | None = None
    """For a field that is stuck, the share of the time for which it counts as above its place. Else ½."""
    bias: float = 0.0

    @property
    def size(self) -> float:
        """The factor from `weights` to J, which may underflow to 0."""
        return math.ldexp(self.scale, self.hidden)

    @property
    def J(self) -> Array:
        return self.size * self.weights.astype(np.float64)

    @property
    def b(self) -> float:
        return self.size * self.bias


class Learner(Protocol):
    gain: float
    """A factor on the scheduled rate, from now on."""
    events: dict[str, float]

    def advance(self, t: float, tick: Tick) -> None:
        """Learn until time t, or raise OutOfRange."""

    def student(self) -> StudentState:
        """A copy of the present state."""


def margin(points: Array) -> Array:
    """A distance from each breakpoint that is past the rounding of its position."""
    return 1e-10 * np.abs(points) + 1e-200


def lift(fields: Array, unit: float, factor: float) -> Array:
    """Magnify the fields anywhere near `unit`, a vanishing size. Only their ratios and signs matter."""
    return np.where(np.abs(fields) < 2.0**60 * unit, factor * fields, fields)


@kernel
def hide_underflow(size: float, hidden: int) -> tuple[float, int]:
    """For weights of about size × 2^hidden: a power of two to multiply them by, and the new `hidden`."""
    exponent = math.frexp(size)[1]
    if size == 0 or exponent > _FORGETTING_EXPONENT:
        return 1.0, 0
    shown = max(exponent + hidden, SMALLEST_EXPONENT)
    return math.ldexp(1.0, shown - exponent), exponent + hidden - shown
