"""The observables after every step of one solution, and their values at any time."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from dynrep.theory import Array, SignError

from ...shared.interpolation import cubic_stencils

ROOTLESS = "the saddle point has no root, so q minimises its residual"
UNCONVERGED = "the saddle point did not always converge"

Value = TypeVar("Value", float, Array)


class Row(NamedTuple, Generic[Value]):
    """The observables: floats after a step, or arrays at a list of times."""

    log_norm: Value
    tilt: Value
    Et: Value
    rho2: Value
    residual: Value

    @property
    def Q(self) -> Array:
        return np.asarray(np.exp(2 * self.log_norm))

    @property
    def R(self) -> Array:
        return np.asarray(np.exp(self.log_norm) * np.tanh(self.tilt))

    @property
    def Eg(self) -> Array:
        """From the angle alone, which stays right when Q underflows."""
        return SignError.generalisation_error(np.sinh(self.tilt), 1.0)

    @property
    def q(self) -> Array:
        return np.asarray(1 - (1 - np.clip(self.rho2, 0.0, 1.0)) / np.cosh(self.tilt) ** 2)


class Extrapolation(NamedTuple):
    """The rest of a curve whose fields keep their shape."""

    growth: float = 0.0
    """d ln√Q/dt."""
    fade: float = 0.0
    """−d ln Et/dt."""
    uncertainty: float = 0.0
    """How far Et may stray from that."""


@dataclass
class History:
    times: list[float] = field(default_factory=list)
    rows: list[Row[float]] = field(default_factory=list)
    corners: list[int] = field(default_factory=list)
    """The rows on either side of each jump of η."""
    events: dict[str, float] = field(default_factory=dict)
    extrapolation: Extrapolation = field(default_factory=Extrapolation)
    """What happens after the last row."""

    def at(self, times: Array) -> Row[Array]:
        known, rows = np.array(self.times), np.array(self.rows)
        beyond, times = np.maximum(times - known[-1], 0.0), np.minimum(times, known[-1])
        places, weights, _ = cubic_stencils(known, np.array(self.corners, np.intp), times)
        log_norm, tilt, Et, rho2, residual = np.einsum("tk,tkc->ct", weights, rows[places])
        Et *= np.exp(-self.extrapolation.fade * beyond)
        return Row(log_norm + self.extrapolation.growth * beyond, tilt, Et, rho2, residual)

    def date_lost_root(self) -> None:
        """Move that event back within its step, to where the least residual, rising linearly, left 0."""
        first = self.times.index(self.events[ROOTLESS]) if ROOTLESS in self.events else 0
        if 0 < first < len(self.times) - 1:
            (before, t, after), (now, then) = self.times[first - 1 : first + 2], self.rows[first : first + 2]
            if then.residual > now.residual:
                crossing = t - (after - t) * now.residual / (then.residual - now.residual)
                self.events[ROOTLESS] = max(crossing, before)

    @property
    def most_signal(self) -> float:
        """The greatest |R|/√Δ on the way."""
        return math.sinh(max(abs(row.tilt) for row in self.rows))
