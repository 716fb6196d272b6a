"""The learning rate η(t) as the engines see it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..compiler.generated import Formula
from ..compiler.syntax import quote
from ..errors import InputError
from ..numerics.arrays import Array
from ..numerics.quadrature import INSET

if TYPE_CHECKING:
    from ..compiler.partition import Partition


@dataclass(frozen=True)
class Schedule:
    """η(t) = gain · shape(clock · t). A constant rate has no shape, so a sweep over it compiles nothing."""

    gain: float
    shape: Formula | None = None
    clock: float = 1.0
    text: str = ""

    @property
    def constant(self) -> float | None:
        return self.gain if self.shape is None else None

    def __call__(self, t: ArrayLike) -> Array:
        t = np.asarray(t, float)
        return np.full(t.shape, self.gain * (1.0 if self.shape is None else self.shape(self.clock * t, 0.0)))

    def within(self, start: float, stop: float) -> Callable[[float], float]:
        """η(t) on an interval, with its limits from inside at the ends, where it may jump."""
        shape, gain, clock = self.shape, self.gain, self.clock
        if shape is None:
            return lambda t: gain
        first, last = start * (1 + INSET) + 1e-300, stop * (1 - INSET)
        return lambda t: gain * float(shape(np.float64(clock * min(max(t, first), last)), 0.0))

    def breakpoints(self, end: float) -> Array:
        """The times in (0, end) at which η or its slope jumps."""
        return np.zeros(0) if self.shape is None else self._before(end, self._partition(end).breakpoints)

    def knots(self, end: float) -> Array:
        """Times from 0 to `end`, with the breakpoints among them, between which η is resolved.

        Between two knots η is a polynomial of degree 13, to 12 digits, so Gauss's rule of order 8 is exact.
        """
        inner = np.zeros(0) if self.shape is None else self._before(end, self._partition(end).knots)
        return np.union1d(inner, [0.0, end])

    def integral(self, t: ArrayLike, power: int = 1) -> Array:
        """∫₀ᵗ η^power, for a power of 1 or 2."""
        t = np.asarray(t, float)
        if self.shape is None:
            return np.asarray(self.gain**power * t)
        totals = self._partition(t.max(initial=0.0)).integral(self.clock * t, power)
        return np.asarray(self.gain**power / self.clock * totals)

    def time_at(self, tau: ArrayLike, end: float) -> Array:
        """The first time at which ∫η reaches `tau`, or `end` if that is earlier."""
        tau = np.asarray(tau, float)
        if self.gain == 0:
            return np.where(tau > 0, end, 0.0)
        if self.shape is None:
            return np.asarray(np.minimum(tau / self.gain, end))
        times = self._partition(end).time_at(tau * self.clock / self.gain)
        return np.asarray(np.minimum(times / self.clock, end))

    def slowed(self, factor: float) -> "Schedule":
        """η(t/factor)/factor: the same learning, spread over `factor` times as many updates."""
        return replace(self, gain=self.gain / factor, clock=self.clock / factor)

    def check(self, end: float) -> None:
        """Refuse a rate that, up to `end`, is negative, not finite, or too intricate to resolve."""
        if self.shape is not None:
            self._partition(end)

    @property
    def native(self) -> tuple[int, float, float]:
        """η as `rate_at` takes it in compiled code."""
        return 0 if self.shape is None else self.shape.scalar_address, self.gain, self.clock

    def _before(self, end: float, times: Array) -> Array:
        return times[: np.searchsorted(times, self.clock * end * (1 - INSET))] / self.clock

    def _partition(self, end: float) -> "Partition":
        from ..compiler.partition import partition  # a constant rate never loads it

        assert self.shape is not None
        end *= self.clock
        found = partition(self.shape, math.ceil(math.log2(max(end, 1.0))))
        # A rate may end at 0 and be negative or undefined just after, as sqrt(1 - t/10) is at t = 10.
        slack = INSET * (-1 if found.fault == "infinite" else 1)
        if found.fault and end >= found.until * (1 + slack):
            raise InputError(f"eta: {quote(self.text)} {found.complaint}")
        return found


@dataclass(frozen=True)
class Feedback:
    """The factor of a rate that depends on Q or R."""

    formula: Formula
    text: str
    uses: frozenset[str]
    time_breakpoints: tuple[float, ...]
    time_shapes: tuple[Schedule, ...]
    """Its parts that depend on t alone."""

    def __call__(self, t: float, Q: float, R: float) -> float:
        value = self.unchecked(t, Q, R)
        if not 0 <= value < math.inf:
            fault = "negative" if value < 0 else "not finite"
            raise InputError(f"eta: {quote(self.text)} is {fault} at Q = {Q:.4g}, R = {R:.4g}")
        return value

    def unchecked(self, t: float, Q: float, R: float) -> float:
        """For a solver's trial steps, which may leave the states that learning reaches."""
        return float(self.formula.at(t, Q, R)(0.0, 0.0))

    def slowed(self, factor: float) -> "Feedback":
        """With t/factor in place of t."""
        if "t" not in self.uses or factor == 1:
            return self
        times = tuple(factor * t for t in self.time_breakpoints)
        shapes = tuple(shape.slowed(factor) for shape in self.time_shapes)
        return replace(self, formula=self.formula.slowed(factor), time_breakpoints=times, time_shapes=shapes)
