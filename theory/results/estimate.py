"""What an engine computes: named arrays through time, with their errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..numerics.arrays import Array, Indices
from .snapshot import Snapshot

Arrays = Mapping[str, Array]
"""Arrays by name. The first axis of each runs over the output times."""


@dataclass(frozen=True)
class TwoTime:
    """The correlation C(t, t') and the response K(t, t') at every pair of output times."""

    C: Array
    K: Array


@dataclass(frozen=True, eq=False)
class Estimate:
    values: Arrays
    errors: Arrays
    """For the values that have one: a solver's error bound, or the simulator's standard error of the mean."""
    series: Arrays = field(default_factory=dict)
    """Further arrays that are not results, such as a saddle point's residual or an adaptive rate."""
    details: Mapping[str, float] = field(default_factory=dict)
    """The resolution that the engine chose: steps, samples, nodes."""
    events: Mapping[str, float] = field(default_factory=dict)
    """What the user should know happened, and from what time: {"the saddle point has no root": 4.2}."""
    snapshots: Sequence[Snapshot] = ()
    """The fields at each output time, if the request asked for them."""
    two_time: TwoTime | None = None
    diverged_at: float | None = None
    """When Q left the engine's range. The arrays then stop at the last output time before that."""

    @property
    def count(self) -> int:
        """The number of output times."""
        return len(next(iter(self.values.values())))

    def take(self, places: Indices) -> Self:
        """The result at these output times, which may repeat."""

        def taken(arrays: Arrays) -> Arrays:
            return {name: array[places] for name, array in arrays.items()}

        pairs, both = np.ix_(places, places), self.two_time
        return replace(
            self,
            values=taken(self.values),
            errors=taken(self.errors),
            series=taken(self.series),
            snapshots=[self.snapshots[place] for place in places] if self.snapshots else (),
            two_time=None if both is None else TwoTime(both.C[pairs], np.tril(both.K[pairs])),
        )

    def join(self, later: "Estimate") -> "Estimate":
        """These output times, and then those of `later`, with NaN for an array that `later` lacks."""

        def joined(arrays: Arrays, more: Arrays) -> Arrays:
            blanks = {name: np.full((later.count, *old.shape[1:]), np.nan) for name, old in arrays.items()}
            return {name: np.concatenate([old, more.get(name, blanks[name])]) for name, old in arrays.items()}

        return Estimate(
            joined(self.values, later.values),
            joined(self.errors, later.errors),
            joined(self.series, later.series),
            self.details,
            {**self.events, **later.events},
            [*self.snapshots, *later.snapshots],
            diverged_at=later.diverged_at,
        )

    def widened(self, more: Mapping[str, ArrayLike]) -> Self:
        """The same values, with `more` added to the errors that it names."""
        return replace(self, errors={**self.errors, **{n: np.add(self.errors[n], more[n]) for n in more}})

    def retimed(self, time_of: Callable[[float], float]) -> Self:
        """The same result, where `time_of` maps the times that were solved for to the user's."""
        return replace(
            self,
            events={event: time_of(time) for event, time in self.events.items()},
            diverged_at=None if self.diverged_at is None else time_of(self.diverged_at),
        )
