"""The grid of results that a sweep returns."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from dynrep.theory import ComputationError, Curve, InputError, check_names, flat_settings, scenario_columns

from ..extras import import_extra
from ..formats.results import data_frame
from ..formats.rows import VALUES, Row, curve_rows
from ..settings import standard_key
from .study import Point, Study

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Outcome:
    """A point's curve, or why it has none. One that diverged has both: the curve is its finite part."""

    curve: Curve | None
    error: str | None = None


@dataclass(frozen=True, repr=False)
class Sweep:
    study: Study
    outcomes: list[Outcome]
    """One for each of the study's points, the last axis changing fastest."""
    resumed: int = 0
    """How many of them were found in the folder."""
    other_versions: tuple[str, ...] = ()
    """The versions of dynrep, besides this one, that computed some of those."""

    def __repr__(self) -> str:
        axes = ", ".join(f"{name}: {len(values)}" for name, values in self.study.axes.items())
        return f"<Sweep ({axes}) of {len(self.outcomes)} points, {len(self.failures)} failed>"

    @property
    def curves(self) -> list[Curve | None]:
        return [outcome.curve for outcome in self.outcomes]

    @property
    def failures(self) -> list[tuple[dict[str, Any], str]]:
        """The place on the axes, and the reason, of each point that failed."""
        return [(point.place, outcome.error) for point, outcome in self._pairs() if outcome.error]

    def rows(self) -> list[Row]:
        """The rows of results.csv. A time that a failed point did not reach has the reason and no values."""
        rows = []
        for point, outcome in self._pairs():
            reached = curve_rows(outcome.curve) if outcome.curve else []
            rows += [row | point.accuracy | {"error": None} for row in reached]
            for t in point.request.times[len(reached) :].tolist():
                blank = {"method": point.method, "exact": None, "t": t} | dict.fromkeys(VALUES)
                blank |= {"Ev": None, "Ev_err": None}
                rows.append(
                    scenario_columns(point.scenario) | blank | point.accuracy | {"error": outcome.error}
                )
        return rows

    def to_pandas(self) -> Any:
        """The rows as a DataFrame."""
        return data_frame(self.rows())

    def to_xarray(self) -> Any:
        """A Dataset with one dimension per axis, and t. What a point lacks is NaN."""
        axes = self.study.axes
        shape = [len(values) for values in axes.values()]
        times = np.unique(np.concatenate([point.request.times for point in self.study.points]))
        blank = np.full((len(self.outcomes), len(times)), np.nan)
        grids = defaultdict(blank.copy, {name: blank.copy() for name in (*VALUES, "Ev", "Ev_err")})
        for row, curve in enumerate(self.curves):
            columns = curve.columns if curve else {"t": times}
            places = np.searchsorted(times, columns.pop("t"))
            for name, column in columns.items():
                grids[name][row, places] = column
        variables = {name: ([*axes, "t"], grid.reshape(*shape, -1)) for name, grid in grids.items()}
        variables["error"] = ([*axes], np.reshape([outcome.error or "" for outcome in self.outcomes], shape))
        variables["exact"] = ([*axes], np.reshape([bool(c and c.exact) for c in self.curves], shape))
        return import_extra("xarray", "data").Dataset(variables, coords={**axes, "t": times})

    def plot(self, against: str | Sequence[str] = ()) -> "Figure":
        """Eg at the last time against one axis, or as a heat map over two. "t" counts as an axis."""
        from .. import plots

        names = plot_axes(self.study, against)
        if names == ["t"]:
            return plots.plot([curve for curve in self.curves if curve])
        points: list[plots.Mark] = []
        for point, outcome in self._pairs():
            if outcome.curve and ("t" in names or not outcome.error):
                settings = flat_settings(point.scenario.as_dict()) | {"method": point.method} | point.place
                times = outcome.curve.t.tolist()
                instants = [
                    plots.Mark(settings | ({} if "t_max" in names else {"t": t}), outcome.curve, k)
                    for k, t in enumerate(times)
                ]
                points += instants if "t" in names else instants[-1:]
        if not points:
            raise ComputationError("no point has a result to plot")
        if len(names) == 1:
            return plots.against_figure(points, *names)
        return plots.heat_map_figure(points, *names)

    def _pairs(self) -> list[tuple[Point, Outcome]]:
        return list(zip(self.study.points, self.outcomes, strict=True))


def plot_axes(study: Study, against: str | Sequence[str]) -> list[str]:
    """The one or two axes that `against` names; by default the first axis of numbers, or else t."""
    listed = against.split(",") if isinstance(against, str) else against
    names = list(dict.fromkeys(standard_key(name, study.points[0].scenario.let) for name in listed))
    check_names(names, [*study.axes, "t"], "axis")
    if "metric" in names:
        raise InputError("metric: each metric gets its own panels, so it is no axis of a plot")
    if len(names) > 2:
        raise InputError(f"a plot takes one axis, or two for a heat map, got {len(names)}")
    numeric = [
        name for name, values in study.axes.items() if not any(isinstance(v, str | bool) for v in values)
    ]
    return names or numeric[:1] or ["t"]
