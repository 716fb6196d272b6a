"""The one shape of every engine, the simulator included."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from .arrays import Array
from .model import Model
from .request import Request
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

    def with_clock_scaled(self, factor: float) -> "Estimate":
        """The same result, for a job whose times are `factor` times those that were solved for."""
        return replace(
            self,
            events={event: factor * time for event, time in self.events.items()},
            diverged_at=None if self.diverged_at is None else factor * self.diverged_at,
        )


class Engine(Protocol):
    """A module with these two functions."""

    def refusal(self, model: Model, request: Request) -> str | None:
        """Why the job is not covered, as a clause ("it assumes random order"), or None. It is quick."""

    def run(self, model: Model, request: Request) -> Estimate:
        """Do a job that is covered."""
