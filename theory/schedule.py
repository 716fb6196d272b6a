"""The learning rate η(t) as the engines see it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import InputError
from .generated import Formula
from .quadrature import panels
from .syntax import quote


@dataclass(frozen=True)
class Schedule:
    """η(t) = gain · shape(clock · t). A constant rate has no shape, so a sweep over it compiles nothing."""

    gain: float
    shape: Formula | None = None
    clock: float = 1.0
    breakpoints: tuple[float, ...] = ()
    """The positive times at which η or its slope jumps."""
    text: str = ""

    @property
    def constant(self) -> float | None:
        return self.gain if self.shape is None else None

    def __call__(self, t: ArrayLike) -> Array:
        t = np.asarray(t, float)
        return np.full(t.shape, self.gain * (1.0 if self.shape is None else self.shape(self.clock * t, 0.0)))

    def integral(self, t: ArrayLike) -> Array:
        """∫₀ᵗ η."""
        t = np.asarray(t, float)
        if self.shape is None:
            return np.asarray(self.gain * t)
        cuts = np.union1d(self._grid(t.max(initial=0.0)), t)
        nodes, weights = panels(cuts, 4)
        totals = np.cumsum((weights * self(nodes)).reshape(-1, 4).sum(axis=1))
        return np.asarray(np.concatenate([[0.0], totals])[np.searchsorted(cuts, t)])

    def slowed(self, factor: float) -> "Schedule":
        """η(t/factor)/factor: the same learning, spread over `factor` times as many updates."""
        breakpoints = tuple(factor * time for time in self.breakpoints)
        return replace(self, gain=self.gain / factor, clock=self.clock / factor, breakpoints=breakpoints)

    def check(self, end: float) -> None:
        """Refuse a rate that is negative or not finite at some time up to `end`."""
        if self.shape is None:
            return
        times = self._grid(end)
        rates = self(times)
        valid = np.isfinite(rates) & (rates >= -1e-15)  # 1 - t/10 may round below 0 at t = 10
        if not valid.all():
            time, rate = times[~valid][0], rates[~valid][0]
            if np.isfinite(rate):
                fault = f"negative at t = {time:.4g}; max(0, ...) would stop it at 0"
            else:
                fault = f"{'undefined' if np.isnan(rate) else 'infinite'} at t = {time:.4g}"
                fault += "; shift the time, as in 1/(1+t)" if time == 0 else ""
            raise InputError(f"eta: {quote(self.text)} is {fault}")

    def _grid(self, end: float) -> Array:
        """Times up to `end` that follow an early decay as well as a late oscillation."""
        fractions = np.concatenate([np.linspace(0, 1, 2049), np.geomspace(1e-10, 1, 256)])
        return np.union1d(end * fractions, [time for time in self.breakpoints if time < end])

    @property
    def native(self) -> tuple[int, float, float]:
        """For `rate_at`."""
        from .callbacks import scalar_callback

        return 0 if self.shape is None else int(scalar_callback(self.shape).address), self.gain, self.clock
