"""The observables after every step of one solution, and their values at any time."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array, Snapshot

ROOTLESS = "the saddle point has no root, so q minimises its residual"
UNCONVERGED = "the saddle point did not always converge"
COLLAPSED = "J = 0, which counts as an error of ½"


class Row(NamedTuple):
    """What is recorded after a step."""

    log_norm: float
    tilt: float
    Et: float
    rho2: float
    residual: float


class Observables(NamedTuple):
    """A `Row`'s entries, each at a list of times."""

    log_norm: Array
    tilt: Array
    Et: Array
    rho2: Array
    residual: Array

    @property
    def Q(self) -> Array:
        return np.exp(2 * self.log_norm)

    @property
    def R(self) -> Array:
        return np.asarray(np.exp(self.log_norm) * np.tanh(self.tilt))

    @property
    def Eg(self) -> Array:
        """Equation (9), from the angle alone, which stays right when Q underflows."""
        return np.asarray(np.arctan2(1.0, np.sinh(self.tilt)) / math.pi)

    @property
    def q(self) -> Array:
        return np.asarray(1 - (1 - self.rho2.clip(0.0, 1.0)) / np.cosh(self.tilt) ** 2)


class Coast(NamedTuple):
    """The rest of a curve whose fields keep their shape."""

    growth: float = 0.0
    """d ln√Q/dt."""
    fade: float = 0.0
    """−d ln Et/dt."""
    doubt: float = 0.0
    """How far Et may stray from that."""


@dataclass
class Track:
    times: list[float] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    corners: list[int] = field(default_factory=lambda: [0])
    """The rows at which a smooth stretch begins."""
    snapshots: list[Snapshot] = field(default_factory=list)
    events: dict[str, float] = field(default_factory=dict)
    diverged_at: float | None = None
    coast: Coast = field(default_factory=Coast)
    """What happens after the last row."""

    def at(self, times: Array) -> Observables:
        """By the cubic through the four nearest rows of the same smooth stretch."""
        known, rows = np.array(self.times), np.array(self.rows)
        beyond, times = np.maximum(times - known[-1], 0.0), np.minimum(times, known[-1])
        before = np.searchsorted(known, times, side="right") - 1
        corners = np.array([*self.corners, known.size])
        stretch = np.searchsorted(corners, before, side="right") - 1
        first, end = corners[stretch], corners[stretch + 1]
        used = np.maximum(np.minimum(before - 1, end - 4), first)[:, None] + np.arange(4)
        present = used < end[:, None]
        used = np.minimum(used, known.size - 1)
        weights = present.astype(np.float64)
        for j, k in np.argwhere(~np.eye(4, dtype=bool)):
            both = present[:, j] & present[:, k]
            weights[both, j] *= (times[both] - known[used[both, k]]) / (
                known[used[both, j]] - known[used[both, k]]
            )
        log_norm, tilt, Et, rho2, residual = np.einsum("tk,tkc->ct", weights, rows[used])
        Et *= np.exp(-self.coast.fade * beyond)
        return Observables(log_norm + self.coast.growth * beyond, tilt, Et, rho2, residual)

    def date_lost_root(self) -> None:
        """Move that event back within its step, to where the least residual, rising linearly, left 0."""
        first = self.times.index(self.events[ROOTLESS]) if ROOTLESS in self.events else 0
        if 0 < first < len(self.times) - 1:
            (before, t, after), (now, then) = self.times[first - 1 : first + 2], self.rows[first : first + 2]
            if then.residual > now.residual:
                self.events[ROOTLESS] = max(
                    t - (after - t) * now.residual / (then.residual - now.residual), before
                )

    @property
    def end(self) -> float:
        """The last time at which the curve exists."""
        return math.inf if self.diverged_at is None else self.diverged_at

    @property
    def most_signal(self) -> float:
        """The greatest |R|/√Δ on the way."""
        return math.sinh(max(abs(row.tilt) for row in self.rows))
