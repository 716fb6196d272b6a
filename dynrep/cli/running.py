"""Running every method on every scenario, under one progress bar."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import click

from dynrep.solvers import AUTO, standard_name
from dynrep.theory import ComputationError, Curve, NotCovered, Progress, Scenario

from .. import engines
from ..work import Work
from .process import BAD_INPUT, FAILED, in_options, progress_bar, tell

Value = TypeVar("Value")
Task = Callable[[Scenario, str, Progress], Iterator[Value]]


def share(progress: Progress, index: int, count: int) -> Progress:
    """The progress of part `index` of `count` equal parts."""
    return lambda fraction: progress((index + fraction) / count)


def label(work: Work, scenario: Scenario, method: str) -> str:
    """What sets one of the work's jobs apart from the others, to start a line about it."""
    return work.prefix(scenario) + (f"{method}: " if len(work.methods) > 1 else "")


@contextmanager
def attempted(work: Work, task: Task[Value], description: str) -> Iterator[list[Value]]:
    """All that `task` yields for each job, to be written inside the block. Failures are told after it.

    A job that fails or is not covered does not cost the others.
    """
    jobs = [(scenario, method) for scenario in work.scenarios for method in work.methods]
    results, failures, refused = list[Value](), [], 0
    with progress_bar(description) as progress:
        for index, job in enumerate(jobs):
            try:
                for result in task(*job, share(progress, index, len(jobs))):
                    results.append(result)
            except (ComputationError, NotCovered) as error:
                failures.append(f"Error: {label(work, *job)}{in_options(error)}")
                refused += isinstance(error, NotCovered)
    with telling(failures):
        if not results:
            raise click.exceptions.Exit(BAD_INPUT if refused == len(jobs) else FAILED)
        yield results


@contextmanager
def computed(work: Work) -> Iterator[list[Curve]]:
    """The curves, as by `attempted`, with the finite part of any that diverged. Notes are told after."""

    def run(scenario: Scenario, method: str, progress: Progress) -> Iterator[Curve]:
        curve, error = engines.attempt(scenario, method, replace(work.request, progress=progress))
        if curve:
            yield curve
        if error:
            raise error

    for method in work.methods:
        _check(work, method)
    with attempted(work, run, "computing") as curves:
        yield curves
        for line in note_lines([(work.prefix(curve.scenario), curve) for curve in curves]):
            tell(line)


def note_lines(curves: Sequence[tuple[str, Curve]]) -> list[str]:
    """The notes of these curves, each once. Only one that holds for every prefix goes without it."""
    pairs = dict.fromkeys((who, note) for who, curve in curves for note in curve.notes)
    counts, everyone = Counter(note for _, note in pairs), len({who for who, _ in curves})
    return list(dict.fromkeys(f"Note: {who * (counts[note] < everyone)}{note}" for who, note in pairs))


def _check(work: Work, method: str) -> None:
    """Before any work, refuse bad input, and a method that was wrongly chosen.

    Where a scenario has no method at all or no end state, no other choice would help, so the rest goes ahead.
    """
    chosen = standard_name(method) != AUTO and math.isfinite(work.request.times[-1])
    refusals = []
    for scenario in work.scenarios:
        try:
            engines.check(scenario, method, work.request)
        except NotCovered as error:
            if chosen:
                raise
            refusals.append(error)
    if len(refusals) == len(work.scenarios):
        raise refusals[0]


@contextmanager
def telling(failures: Sequence[str]) -> Iterator[None]:
    """After the block, tell the failures and exit with 1 if there are any."""
    try:
        yield
    finally:
        for line in failures:
            tell(line)
    if failures:
        raise click.exceptions.Exit(FAILED)
