"""`validate`: choose the checks, share out the false-alarm rate, and run them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from dynrep.theory import (
    InputError,
    Metric,
    Request,
    Scenario,
    SignError,
    Times,
    metric_of,
    parse_count,
    quote,
    suggestion,
)

from .cases import TIMES
from .checks import SUITE, scenario_checks
from .framework.check import Check, Result
from .framework.lab import Lab
from .framework.sampling import SMALLEST_N
from .report.report import Report

FALSE_ALARM_RATE = 1e-3
"""The chance that the simulator's sampling fails any check of a correct program."""
FULL_N, FULL_RUNS = 10_000, 128
QUICK_N, QUICK_RUNS = 4096, 64
SCENARIO_RUNS = 32
FEWEST_RUNS = 8
"""With fewer, Student's interval is so wide that nothing could fail."""


def validate(
    scenario: Scenario | Iterable[Scenario] | None = None,
    times: Times = None,
    *,
    quick: bool = False,
    only: str | Iterable[str] = (),
    tol: float | None = None,
    n: int | None = None,
    runs: int | None = None,
    **how: Any,
) -> Report:
    """Run the suite or, given scenarios, test every method that applies to them against simulation.

    `quick` takes fewer cases and a smaller N. `only` names checks, or groups such as "limit"; a check's
    verdict does not depend on which others run. `times`, `tol`, `n` and `runs` are for scenarios alone.
    `how` takes seed, threads and progress.
    """
    for name, value in {"times": times, "tol": tol, "n": n, "runs": runs}.items():
        if scenario is None and value is not None:
            raise InputError(
                f"{name}: the suite sets its own; to choose it, give a scenario (a rule and alpha)"
            )
    default_n, default_runs = (QUICK_N, QUICK_RUNS) if quick else (FULL_N, FULL_RUNS)
    default_runs = default_runs if scenario is None else SCENARIO_RUNS
    request = Request(
        TIMES if times is None else times,
        tol=tol,
        n=parse_count("n", default_n if n is None else n, SMALLEST_N, 10**9),
        runs=parse_count("runs", default_runs if runs is None else runs, FEWEST_RUNS, 10**5),
        **how,
    )
    metric: Metric = SignError()
    if scenario is None:
        checks = SUITE
    else:
        scenarios = [scenario] if isinstance(scenario, Scenario) else list(scenario)
        checks = scenario_checks(scenarios, request)
        metric = metric_of(scenarios[0])
    chosen = _chosen(checks, [only] if isinstance(only, str) else list(only))
    results = _run(chosen, Lab(request, quick), FALSE_ALARM_RATE / len(checks))
    kind = "scenario" if scenario is not None else "quick" if quick else "full"
    # Without a `tol` each curve has its metric's default, and the report states that of the first.
    return Report(kind, results, request.for_metric(metric), FALSE_ALARM_RATE)


def _run(checks: Sequence[Check], lab: Lab, false_alarm_rate: float) -> list[Result]:
    results, reached = list[Result](), 0.0

    def advance(fraction: float) -> None:
        """A check may run several simulations, each of which counts from 0."""
        nonlocal reached
        reached = max(reached, (len(results) + fraction) / len(checks))
        lab.request.progress(reached)

    reporting = replace(lab, request=replace(lab.request, progress=advance))
    for check in checks:
        results.append(check.run(reporting, false_alarm_rate))
        advance(0.0)
    return results


def _chosen(checks: Sequence[Check], only: Sequence[str]) -> Sequence[Check]:
    def answers_to(check: Check) -> tuple[str, str]:
        return check.name, check.name.partition("/")[0]

    known = {name for check in checks for name in answers_to(check)}
    for name in only:
        if name not in known:
            groups = ", ".join(dict.fromkeys(answers_to(check)[1] for check in checks))
            advice = suggestion(name, known) or f"; expected the name of a check, or one of {groups}"
            raise InputError(f"only: unknown check {quote(name)}{advice}")
    return [check for check in checks if not only or set(only) & set(answers_to(check))]
