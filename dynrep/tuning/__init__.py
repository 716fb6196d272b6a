"""The stopping time, decay, rate and constants that give the least generalisation error."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dynrep.theory import (
    LET_PREFIX,
    InputError,
    NotCovered,
    Progress,
    Request,
    Scenario,
    check_names,
    flat_settings,
    metric_of,
    parse_number,
)

from ..settings import T_MAX, TUNING_BOUNDS, standard_key
from .result import Bounds, Tuning
from .search import MOST_SETTINGS, Search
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
    """Find the least Eg over any of "t", "gamma", "eta" and the scenario's constants.

    That is at `t_max`, or up to it if "t" is among them. `bounds` maps a name to (low, high). `accuracy`
    takes tol, n, runs, seed and threads. Every evaluation uses the same seed, and so the same random numbers.
    """
    names = [
        standard_key(name, scenario.let) for name in (over.split(",") if isinstance(over, str) else over)
    ]
    given = {standard_key(name, scenario.let): pair for name, pair in (bounds or {}).items()}
    request = Request([parse_number("t_max", t_max)], **accuracy).for_metric(metric_of(scenario))
    ranges = _checked_bounds(scenario, names, given, float(request.times[0]))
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
    for name, value in flat_settings({"let": scenario.let}).items():
        ranges[name] = (min(value / 10, value * 10), max(value / 10, value * 10))
    check_names(names or [""], ranges, "setting to tune")
    check_names(given, names, "tuned setting")
    for name, pair in given.items():
        low, high = (parse_number("bounds", value) for value in pair)
        signed = name.startswith(LET_PREFIX)
        if (
            not -math.inf < low < high < math.inf
            or (low < 0 and not signed)
            or (name == "t" and high > t_max)
        ):
            order = f"{'-inf <' if signed else '0 ≤'} low < high"
            limit = f"≤ t_max = {t_max:g}" if name == "t" else "< inf"
            raise InputError(f"bounds: expected {order} {limit} for {name}, got {low:g} and {high:g}")
        ranges[name] = (low, high)
    for name in names:
        if name.startswith(LET_PREFIX) and ranges[name] == (0, 0):
            raise InputError(f"bounds: a constant of 0 suggests no range; give one for {name}")
    if len(set(names) - {"t"}) > MOST_SETTINGS:
        raise InputError(
            f"expected at most {MOST_SETTINGS} settings to tune besides t, got {', '.join(names)}"
        )
    if "t" in names and not 0 < ranges["t"][1] < math.inf:
        raise InputError(f"t_max: expected a finite number above 0 to tune t, got {t_max:g}")
    if "eta" in names and isinstance(scenario.eta, str):
        raise InputError(f"eta: expected a number to tune, got the schedule {scenario.eta}")
    return {name: ranges[name] for name in ranges if name in names}
