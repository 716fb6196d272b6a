"""The one shape of every engine, the simulator included."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..engine.request import Request
from ..model.model import Model
from ..numerics.arrays import Array
from .snapshot import Snapshot


@dataclass(frozen=True)
class TwoTime:
    """The correlation C(t, t') and the response K(t, t') at every pair of output times."""

    C: Array
    K: Array


@dataclass(frozen=True)
class Estimate:
    """What an engine computed, with one entry per output time in each array.

    A solver's errors bound its numerical error. The simulator's are standard errors of the mean, and
    NaN for a single run.
    """

    Q: Array
    R: Array
    Eg: Array
    Et: Array
    Q_err: Array
    R_err: Array
    Eg_err: Array
    Et_err: Array
    q: Array | None = None
    series: Mapping[str, Array] = field(default_factory=dict)
    """Further values per output time, such as a saddle point's residual or an adaptive rate."""
    details: Mapping[str, float] = field(default_factory=dict)
    """The resolution that the engine chose: steps, samples, nodes."""
    events: Mapping[str, float] = field(default_factory=dict)
    """What the user should know happened, and from what time: {"the saddle point has no root": 4.2}."""
    snapshots: Sequence[Snapshot] = ()
    """The fields at each output time, if the request asked for them."""
    two_time: TwoTime | None = None
    diverged_at: float | None = None
    """When Q left the engine's range. The arrays then stop at the last output time before that."""

    def retimed(self, time_of: Callable[[float], float]) -> "Estimate":
        """The same result on another clock, where `time_of` maps the times that were solved for to it."""
        return replace(
            self,
            events={event: time_of(time) for event, time in self.events.items()},
            diverged_at=None if self.diverged_at is None else time_of(self.diverged_at),
        )

    def with_clock_scaled(self, factor: float) -> "Estimate":
        return self.retimed(lambda time: factor * time)

    def take(self, places: NDArray[np.intp]) -> "Estimate":
        """The result at these output times, which may repeat."""
        pairs, both = np.ix_(places, places), self.two_time
        arrays: dict[str, Any] = {
            name: values[places] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return replace(
            self,
            **arrays,
            series={name: values[places] for name, values in self.series.items()},
            snapshots=[self.snapshots[place] for place in places] if self.snapshots else (),
            two_time=None if both is None else TwoTime(both.C[pairs], np.tril(both.K[pairs])),
        )


class Engine(Protocol):
    """A module with these two functions."""

    def refusal(self, model: Model, request: Request) -> str | None:
        """Why the job is not covered, as a clause ("it assumes random order"), or None. It is quick."""

    def run(self, model: Model, request: Request) -> Estimate:
        """Do a job that is covered."""
