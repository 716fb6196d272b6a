"""The results of a validation: as a table, as plain data, and as a page."""

import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from dynrep.solvers import METHODS
from dynrep.theory import Request

from ..framework.check import Result, worst_of
from ..framework.evidence import Datum
from .wording import CLOSE, cells, failure

_PACKAGES = ("dynrep", "numpy", "scipy", "sympy", "numba", "llvmlite", "matplotlib")


@dataclass(frozen=True, eq=False)
class Report:
    kind: str
    """"quick", "full" or "scenario"."""
    results: Sequence[Result]
    request: Request
    false_alarm_rate: float

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if not result.passed]

    @property
    def settings(self) -> dict[str, float]:
        return {name: getattr(self.request, name) for name in ("n", "runs", "tol", "seed")}

    @property
    def versions(self) -> dict[str, str]:
        system = {"python": platform.python_version(), "platform": platform.platform()}
        return {name: version(name) for name in _PACKAGES} | system

    @property
    def summary(self) -> str:
        verdicts = [result.verdict for result in self.results]
        counts = f"{verdicts.count('pass')} passed, {verdicts.count('FAIL')} failed"
        if "measured" in verdicts:
            counts += f", {verdicts.count('measured')} only measured"
        numbers = sum(len(result.points) for result in self.results)
        return f"{counts} ({numbers:,} numbers, {sum(result.seconds for result in self.results):.0f} s)"

    def table(self) -> str:
        """One row per check, at its worst point. Below it, where each failure is."""
        settings = ", ".join(f"{name} = {value}" for name, value in self.settings.items())
        heading = f"{self.kind} validation: {settings}, false-alarm rate = {self.false_alarm_rate:g}"
        rows = [[result.check.name, result.verdict, *cells(result.worst)] for result in self.results]
        names = ["check", "result", "worst in", "expected", "observed", "gap", "tolerance", "used"]
        table = tabulate(rows, names, disable_numparse=True, colalign=["left"] * 3 + ["right"] * 5)
        failures = "".join(
            f"{result.check.name} failed: {result.error or worst_of(result.points).place}\n"
            for result in self.failures
        )
        return f"{heading}\n\n{table}\n\n{failures}{self.summary}\n"

    __repr__ = table

    def as_dict(self) -> dict[str, Any]:
        return {
            "suite": self.kind,
            "passed": self.passed,
            "settings": self.settings,
            "false_alarm_rate": self.false_alarm_rate,
            "versions": self.versions,
            "checks": [_check_entry(result) for result in self.results],
        }

    def to_html(self) -> str:
        """One page that needs no other file."""
        from jinja2 import StrictUndefined, Template

        from .pictures import as_image  # loads Matplotlib

        source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
        page: Template = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        return page.render(report=self, cells=cells, why=_why, close=CLOSE, methods=METHODS, picture=as_image)


def _why(result: Result) -> str:
    """Why a check failed."""
    if result.error:
        return f"The check stopped before it was done: {result.error}"
    worst, failed = worst_of(result.points), sum(point.used > 1 for point in result.points)
    count = f"Outside the tolerance: {failed:,} of {len(result.points):,} numbers"
    return f"{count}. The worst is in “{worst.subject}”, in which {failure(worst)}"


def _check_entry(result: Result) -> dict[str, Any]:
    check, worst = result.check, result.worst
    return {
        "name": check.name,
        "claim": check.claim,
        "reason": check.reason,
        "passed": result.passed,
        "verdict": result.verdict,
        "error": result.error,
        "seconds": result.seconds,
        "worst": worst and _point_entry(worst),
        "points": [_point_entry(point) for point in result.points],
        "trends": [
            trend._asdict() | {name: np.asarray(getattr(trend, name)).tolist() for name in ("at", "gap")}
            for trend in result.trends
        ],
    }


def _point_entry(point: Datum) -> dict[str, Any]:
    return point._asdict() | {"tolerance": point.tolerance, "used": point.used}
