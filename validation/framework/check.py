"""A claim with the function that gathers its evidence, and the result of running it."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from dynrep.theory import DynrepError

from .evidence import Comparison, Datum, Trend, judge
from .lab import Lab
from .observables import wide_errors

Evidence = Iterable[Comparison | Trend]


@dataclass(frozen=True)
class Check:
    name: str
    claim: str
    reason: str
    """Why the tolerance is what it is."""
    gather: Callable[[Lab], Evidence]

    def run(self, lab: Lab, false_alarm_rate: float) -> "Result":
        """Whatever goes wrong is a failed result, which keeps the evidence gathered until then."""
        started, error = time.perf_counter(), None
        comparisons, trends = list[Comparison](), list[Trend]()
        try:
            for item in self._evidence(replace(lab, used=[])):
                if isinstance(item, Trend):
                    trends.append(item)
                else:
                    judge([item], false_alarm_rate)  # a curve of the wrong length fails here, not later
                    comparisons.append(item)
        except Exception as failure:
            kind = "" if isinstance(failure, DynrepError) else f"{type(failure).__name__}: "
            error = kind + " ".join(str(failure).split())
        series = [points for points in judge(comparisons, false_alarm_rate) if points]
        if not series and error is None:
            error = "the check compared nothing"
        return Result(self, series, trends, error, time.perf_counter() - started)

    def _evidence(self, lab: Lab) -> Evidence:
        """The check's own, and then any error that is too wide in a curve that it used."""
        yield from self.gather(lab)
        for curve in lab.used:
            yield from wide_errors(curve)


@dataclass(frozen=True, eq=False)
class Result:
    check: Check
    series: list[list[Datum]]
    """The points of each comparison."""
    trends: list[Trend]
    error: str | None
    seconds: float

    @property
    def points(self) -> list[Datum]:
        return [point for points in self.series for point in points]

    @property
    def worst_of_each(self) -> list[Datum]:
        return [worst_of(points) for points in self.series]

    @property
    def worst(self) -> Datum | None:
        return worst_of(self.points) if self.series else None

    @property
    def passed(self) -> bool:
        return self.error is None and all(point.used <= 1 for point in self.points)

    @property
    def verdict(self) -> Literal["pass", "FAIL", "measured"]:
        if not self.passed:
            return "FAIL"
        return "measured" if all(point.relation == "measured" for point in self.points) else "pass"

    def __repr__(self) -> str:
        return f"{self.check.name}: {self.verdict} ({self.error or self.worst})"


def worst_of(points: Iterable[Datum]) -> Datum:
    """The point nearest to failing or, of points that are only measured, the one with the widest gap."""
    return max(points, key=lambda point: (point.used, abs(point.gap)))


def check(name: str, claim: str, reason: str) -> Callable[[Callable[[Lab], Evidence]], Check]:
    return lambda gather: Check(name, claim, reason, gather)
