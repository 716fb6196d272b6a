"""The result of any engine: the observables through time, with their errors and origin."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from ..errors import ComputationError
from ..model.metric import Metric
from ..model.model import metric_of
from ..model.scenario import Scenario
from ..numerics.arrays import Array, Indices
from .estimate import Estimate

OBSERVABLES = ("Q", "R", "Eg", "Et")
"""The values that every engine gives."""
SIMULATION = "simulation"

Q_LIMIT = 1e100
"""Learning counts as diverged once Q passes this."""


class _Column:
    """One of a curve's `columns`, as an attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._group, self._key = "errors" if name.endswith("_err") else "values", name.removesuffix("_err")

    def __get__(self, curve: "Curve", owner: type) -> Array:
        return cast(Array, getattr(curve, self._group)[self._key])


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(Estimate):
    """An estimate with its origin. Its errors bound a solver's numerical error, or are standard errors."""

    scenario: Scenario
    method: str
    exact: bool
    """Whether the method has no approximation but its numerics and, in a simulation, the finite N."""
    t: Array
    settings: Mapping[str, float] = field(default_factory=dict)
    """What the result depends on beyond the scenario: tol, n, runs and seed, as they apply."""
    notes: tuple[str, ...] = ()
    """What a reader of the numbers should know, one line each."""

    Q, R, Eg, Et = _Column(), _Column(), _Column(), _Column()
    Q_err, R_err, Eg_err, Et_err = _Column(), _Column(), _Column(), _Column()

    @property
    def q(self) -> Array | None:
        """The overlap of two replicas, for the methods that have one."""
        return self.values.get("q")

    @property
    def metric(self) -> Metric:
        return metric_of(self.scenario)

    @property
    def columns(self) -> dict[str, Array]:
        """The arrays under their names in files and in their order: t, Q, …, Q_err, …, q, and any others."""
        errors = {f"{name}_err": error for name, error in self.errors.items()}
        first = [*OBSERVABLES, *(f"{name}_err" for name in OBSERVABLES)]
        arrays = {**self.values, **errors}
        return {"t": self.t} | {name: arrays[name] for name in first} | arrays

    def take(self, places: Indices) -> Self:
        return replace(super().take(places), t=self.t[places])

    def rows(self) -> list[dict[str, Any]]:
        """One record per time: the scenario, the method and the values, with None for what does not exist."""
        fixed = self.scenario.as_dict() | {"method": self.method, "exact": self.exact}
        columns = self.columns
        columns.setdefault("q", self.t + np.nan)
        table = np.column_stack(list(columns.values()))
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
        columns, names = self.columns, ("t", *OBSERVABLES, *(f"{name}_err" for name in self.metric.outputs))
        rows = [
            "".join(f"{columns[name][i]:>12.{1 if '_' in name else 5}g}" for name in names)
            for i in range(len(self.t))
        ]
        rows = rows if len(rows) <= 25 else [*rows[:10], f"{'...':>12}", *rows[-10:]]
        return "\n".join([heading, "".join(f"{name:>12}" for name in names), *rows, *self.notes])


class Diverged(ComputationError):
    """The weights left the range of floats at `time`. `curve` holds the output times before that."""

    def __init__(self, time: float, curve: Curve) -> None:
        super().__init__(time, curve)  # so that it survives pickling
        self.time, self.curve = time, curve

    def __str__(self) -> str:
        return f"learning diverges: Q is out of range from t = {self.time:.4g}; lower eta or stop earlier"
