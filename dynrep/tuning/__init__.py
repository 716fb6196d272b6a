"""The stopping time, decay and rate that give the least generalisation error."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynrep.theory import (
    InputError,
    NotCovered,
    Progress,
    Request,
    Scenario,
    check_names,
    metric_of,
    parse_number,
)

from ..settings import T_MAX, TUNING_BOUNDS
from .result import Bounds, Tuning
from .search import Search
from .stopping import tied_times


def tune(
    scenario: Scenario,
    over: str | Sequence[str] = ("t",),
    t_max: float | str = T_MAX,
    bounds: Mapping[str, Sequence[float | str]] | None = None,
    method: str = "auto",
    progress: Progress = lambda fraction: None,
    **accuracy: Any,
) -> Tuning:
    """Find the least Eg over any of "t", "gamma" and "eta": at `t_max`, or up to it if "t" is among them.

    `bounds` maps a name to (low, high). `accuracy` takes tol, n, runs, seed and threads. Every evaluation
    uses the same seed, and so the same random numbers.
    """
    names = [name.strip() for name in (over.split(",") if isinstance(over, str) else over)]
    request = Request([parse_number("t_max", t_max)], **accuracy).for_metric(metric_of(scenario))
    ranges = _checked_bounds(scenario, names, bounds or {}, float(request.times[0]))
    search = Search(scenario, method, request, ranges, progress)
    best = search.minimise()
    closely = search.about_best_time(best)
    curve = closely.take(np.array([closely.Eg.argmin()]))
    best = ({"t": float(curve.t[0])} if "t" in ranges else {}) | best
    untuned = search.run({}, request.times, request.tol)
    return Tuning(
        curve=curve,
        best=best,
        bounds=ranges,
        baseline=None if untuned is None else float(untuned.Eg[0]),
        on_bound=tuple(name for name in best if best[name] in ranges[name]),
        flat=tuple(name for name in best if search.is_flat(name, best, curve)),
        evaluations=len(search.curves),
        unreachable=tuple(str(error) for error in search.errors if isinstance(error, NotCovered)),
        ties=tied_times(closely),
    )


def _checked_bounds(scenario: Scenario, names: list[str], given: Mapping[str, Any], t_max: float) -> Bounds:
    ranges = {"t": (0.0, t_max), **TUNING_BOUNDS}
    check_names(names or [""], ranges, "setting to tune")
    check_names(given, names, "tuned setting")
    for name, pair in given.items():
        low, high = (parse_number("bounds", value) for value in pair)
        if not 0 <= low < high < math.inf or (name == "t" and high > t_max):
            limit = f"≤ t_max = {t_max:g}" if name == "t" else "< inf"
            raise InputError(f"bounds: expected 0 ≤ low < high {limit} for {name}, got {low:g} and {high:g}")
        ranges[name] = (low, high)
    if "t" in names and not 0 < ranges["t"][1] < math.inf:
        raise InputError(f"t_max: expected a finite number above 0 to tune t, got {t_max:g}")
    if "eta" in names and isinstance(scenario.eta, str):
        raise InputError(f"eta: expected a number to tune, got the schedule {scenario.eta}")
    return {name: ranges[name] for name in ranges if name in names}
