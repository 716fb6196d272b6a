"""The result of any engine: the observables through time, with their errors and origin."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..model.scenario import Scenario
from ..numerics.arrays import Array
from .estimate import TwoTime
from .snapshot import Snapshot

OBSERVABLES = ("Q", "R", "Eg", "Et")
COLUMNS = (*OBSERVABLES, *(f"{name}_err" for name in OBSERVABLES))
SIMULATION = "simulation"

Q_LIMIT = 1e100
"""Learning counts as diverged once Q passes this."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A solver's `_err` values bound its numerical error. A simulation's are standard errors of the mean."""

    scenario: Scenario
    method: str
    exact: bool
    """Whether the method has no approximation but its numerics and, in a simulation, the finite N."""
    t: Array
    Q: Array
    R: Array
    Eg: Array
    Et: Array
    Q_err: Array
    R_err: Array
    Eg_err: Array
    Et_err: Array
    q: Array | None = None
    """The overlap of two replicas, for the methods that have one."""
    settings: Mapping[str, float] = field(default_factory=dict)
    """What the result depends on beyond the scenario: tol, n, runs and seed, as they apply."""
    series: Mapping[str, Array] = field(default_factory=dict)
    """Further values per time: a saddle point's residual, or the adaptive rate."""
    details: Mapping[str, float] = field(default_factory=dict)
    """The resolution that the method chose."""
    notes: tuple[str, ...] = ()
    """What a reader of the numbers should know, one line each."""
    two_time: TwoTime | None = None
    snapshots: Sequence[Snapshot] = ()

    def rows(self) -> list[dict[str, Any]]:
        """One record per time: the scenario, the method and the values, with None for what does not exist."""
        fixed = self.scenario.as_dict() | {"method": self.method, "exact": self.exact}
        columns = {name: getattr(self, name) for name in ("t", *COLUMNS, "q")}
        table = np.column_stack(
            [self.t + np.nan if values is None else values for values in columns.values()]
        )
        return [
            fixed
            | {name: None if math.isnan(value) else value for name, value in zip(columns, row, strict=True)}
            for row in table.tolist()
        ]

    def to_pandas(self) -> Any:
        """`rows` as a DataFrame. It needs the `data` extra."""
        import pandas

        return pandas.DataFrame(self.rows())

    def __repr__(self) -> str:
        heading = f"Curve by {self.method} ({'exact' if self.exact else 'approximate'}) for {self.scenario!r}"
        names = ("t", *OBSERVABLES, "Eg_err", "Et_err")
        rows = [
            "".join(f"{getattr(self, name)[i]:>12.{1 if '_' in name else 5}g}" for name in names)
            for i in range(len(self.t))
        ]
        rows = rows if len(rows) <= 25 else [*rows[:10], f"{'...':>12}", *rows[-10:]]
        return "\n".join([heading, "".join(f"{name:>12}" for name in names), *rows, *self.notes])


def generalisation_error(Q: ArrayLike, R: ArrayLike) -> Array:
    """Eg = arccos(R/√Q)/π, the paper's (9), and ½ where Q = 0."""
    norm = np.sqrt(np.asarray(Q, float))
    cosine = np.divide(R, norm, out=np.zeros_like(norm), where=norm > 0)
    return np.asarray(np.arccos(np.clip(cosine, -1, 1)) / np.pi)
