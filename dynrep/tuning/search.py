"""The stopping time, decay and rate that give the least generalisation error."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize

from dynrep.theory import (
    SIMULATION,
    Array,
    Curve,
    Diverged,
    DynrepError,
    InputError,
    NotCovered,
    Progress,
    Request,
    Scenario,
    check_names,
    parse_number,
)

from .. import engines
from ..settings import T_MAX, TUNING_BOUNDS
from .stopping import closer_times, scanned_times, tied_times

Bounds = dict[str, tuple[float, float]]
Values = dict[str, float]

_SCAN_POINTS = {1: 8, 2: 5}  # per setting, by how many there are: enough to start in the right valley
_MOST_EVALUATIONS = {1: 25, 2: 60}
_FINEST = 1e-3  # of the unit square
_WORSE_THAN_ANY = 2.0
_LOOSEST_TOL = 0.1
_MOST_TIES_TOLD = 10


@dataclass(frozen=True)
class Tuning:
    """The best point that `tune` found."""

    curve: Curve
    """The result at the best point, with one output time."""
    best: Values
    """The best value of each tuned setting."""
    bounds: Bounds
    baseline: float | None
    """Eg at `t_max` with the scenario as given, or None if that diverges or is not covered."""
    on_bound: tuple[str, ...]
    flat: tuple[str, ...]
    """The settings that can be halved or doubled without a rise in Eg beyond its error."""
    evaluations: int
    unreachable: tuple[str, ...] = ()
    """Why the method gave no answer at some points within the bounds."""
    ties: tuple[float, ...] = ()
    """The times of other minima of Eg that are as low, within the errors."""

    @property
    def avoided(self) -> float | None:
        """How much lower Eg is than the baseline."""
        return None if self.baseline is None else self.baseline - float(self.curve.Eg[0])

    def findings(self) -> list[str]:
        """What the user should know, in sentences."""
        point = ", ".join(f"{name} = {value:.4g}" for name, value in self.best.items())
        lines = [f"Eg is least, {self.curve.Eg[0]:.5f}, at {point}."]
        if self.avoided is None:
            lines.append("Untuned, the scenario has no result at the last time to compare with.")
        else:
            cause = "overfitting and a poor rate" if "eta" in self.best else "overfitting"
            gain = f"tuning avoids {self.avoided:.5f} of {cause}"
            if self.avoided <= _error(self.curve):
                gain = "within the error, tuning in these bounds avoids no overfitting"
            lines.append(f"Untuned, Eg is {self.baseline:.5f} at the last time: {gain}.")
        if self.ties:
            times = ", ".join(f"{time:.4g}" for time in self.ties[:_MOST_TIES_TOLD])
            more = f" and {len(self.ties) - _MOST_TIES_TOLD} more" * (len(self.ties) > _MOST_TIES_TOLD)
            lines.append(f"Within the error, Eg is as low at t = {times}{more}.")
        for name in self.on_bound:
            low, high = self.bounds[name]
            lines.append(f"The best {name} lies on a bound of its range, {low:g} to {high:g}.")
        for name in self.flat:
            lines.append(
                f"The minimum is flat in {name} within the error: half or twice the value does as well."
            )
        return lines + [f"Some points within the bounds were left out: {why}" for why in self.unreachable[:1]]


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
    request = Request([parse_number("t_max", t_max)], **accuracy)
    ranges = _checked_bounds(scenario, names, bounds or {}, float(request.times[0]))
    search = _Search(scenario, method, request, ranges, progress, slack=1 if method == SIMULATION else 4)
    best = search.minimise()
    closely = search.about_best_time(best)
    curve = _at(closely, int(closely.Eg.argmin()))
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


def _error(curve: Curve) -> float:
    """The error in the least Eg, but no less than the digits that are printed."""
    return float(np.fmax(curve.Eg_err[curve.Eg.argmin()], 1e-6))


def _at(curve: Curve, index: int) -> Curve:
    return curve.take(np.array([index]))


@dataclass
class _Search:
    """One evaluation gives a whole curve, so t is searched within it and only the rest by an optimiser."""

    scenario: Scenario
    method: str
    request: Request
    bounds: Bounds
    progress: Progress
    slack: int
    """How many times the tolerance a probe asks for. It falls when Eg turns out to need it."""
    curves: dict[object, Curve | None] = field(default_factory=dict)
    errors: list[DynrepError] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [name for name in self.bounds if name != "t"]

    @cached_property
    def times(self) -> Array:
        if "t" not in self.bounds:
            return self.request.times
        return scanned_times(self.scenario, *self.bounds["t"])

    def probe(self, values: Values, times: Array) -> Curve | None:
        """A curve whose Eg meets the tolerance. Et need not, and is what makes a solve slow."""
        while True:
            curve = self.run(values, times, min(self.slack * self.request.tol, _LOOSEST_TOL))
            if curve is None or self.slack == 1 or curve.Eg_err.max() <= self.request.tol / 2:
                return curve
            self.slack //= 2

    def run(self, values: Values, times: Array, tol: float) -> Curve | None:
        """The curve as far as it is finite, or None where there is none."""
        key = (tuple(values.items()), times.tobytes(), tol)
        if key not in self.curves:
            request = replace(self.request, times=times, tol=tol, progress=self._step_progress())
            try:
                self.curves[key] = engines.run(self.scenario.replace(**values), self.method, request)
            except (Diverged, NotCovered) as error:
                self.errors.append(error)
                self.curves[key] = error.curve if isinstance(error, Diverged) and len(error.curve.t) else None
        return self.curves[key]

    def _step_progress(self) -> Callable[[float], None]:
        count, done = len(self.names), len(self.curves)
        expected = 4 + (_SCAN_POINTS[count] ** count + _MOST_EVALUATIONS[count] // 2 if count else 0)
        return lambda fraction: self.progress(min((done + fraction) / expected, 0.99))

    def least(self, values: Values) -> float:
        curve = self.probe(values, self.times)
        return _WORSE_THAN_ANY if curve is None else float(curve.Eg.min())

    def values(self, position: Any) -> Values:
        """Map the unit square onto the bounds, evenly in the logarithm except near 0."""
        values = {}
        for name, part in zip(self.names, np.atleast_1d(position).tolist(), strict=True):
            low, high = self.bounds[name]
            shift = high / 1000
            inside = (low + shift) * ((high + shift) / (low + shift)) ** part - shift
            values[name] = low if part <= 0 else high if part >= 1 else inside
        return values

    def minimise(self) -> Values:
        count = len(self.names)
        if not count:
            return {}

        def objective(position: Any) -> float:
            return self.least(self.values(position))

        marks = np.linspace(0, 1, _SCAN_POINTS[count])
        start = np.array(min(itertools.product(marks, repeat=count), key=objective))
        # Eg is quadratic about its minimum, so its error hides a distance of about the square root.
        nearest = self.probe(self.values(start), self.times)
        resolution = _FINEST if nearest is None else max(0.3 * math.sqrt(_error(nearest)), _FINEST)
        resolution = min(resolution, marks[1] / 4)
        if count == 1:
            valley = np.clip(start + marks[1] * np.array([-1, 1]), 0, 1)
            options = {"xatol": resolution, "maxiter": _MOST_EVALUATIONS[count]}
            found = optimize.minimize_scalar(objective, bounds=valley, method="bounded", options=options)
        else:
            options = {"initial_tr_radius": marks[1] / 2, "final_tr_radius": resolution}
            options["maxfev"] = _MOST_EVALUATIONS[count]
            found = optimize.minimize(objective, start, bounds=[(0, 1)] * 2, method="COBYQA", options=options)
        return self.values(min([start, found.x], key=objective))  # a scanned point may be on a bound

    def about_best_time(self, values: Values) -> Curve:
        """The curve at the full tolerance, wherever its least Eg may be."""
        curve = self.probe(values, self.times)
        if curve is None:
            raise self.errors[0]
        return self.run(values, closer_times(self.scenario, curve), self.request.tol) or curve

    def is_flat(self, name: str, best: Values, curve: Curve) -> bool:
        low, high = self.bounds[name]
        for value in (best[name] / 2, 2 * best[name] or high / 10):
            if low <= value <= high and value != best[name]:
                moved = best | {name: value}
                times = np.array([moved.pop("t")]) if "t" in moved else self.request.times
                other = self.probe(moved, times)
                if other is not None and other.Eg[0] <= curve.Eg[0] + _error(curve):
                    return True
        return False
