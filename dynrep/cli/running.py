"""Running every method on every scenario, under one progress bar."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import click

from dynrep.theory import ComputationError, Curve, Diverged, Progress, Scenario

from .. import engines
from ..formats import heading
from .options import Work
from .process import FAILED, progress_bar, tell


def share(progress: Progress, index: int, count: int) -> Progress:
    """The progress of part `index` of `count` equal parts."""
    return lambda fraction: progress((index + fraction) / count)


def prefix(scenario: Scenario, among: Sequence[Scenario]) -> str:
    """What sets a scenario apart from the others, to start a line about it."""
    own, others = scenario.as_dict(), [other.as_dict() for other in among]
    apart = {name: value for name, value in own.items() if any(other[name] != value for other in others)}
    return f"{heading(apart)}: " if apart else ""


@contextmanager
def computed(work: Work) -> Iterator[list[Curve]]:
    """The curves, to be written inside the block. Notes and failures are told after it.

    A failure does not cost the other curves, nor the finite part of one that diverged.
    """
    jobs = [(scenario, method) for scenario in work.scenarios for method in work.methods]
    for scenario, method in jobs:
        engines.check(scenario, method, work.request)
    curves, failures = [], []
    with progress_bar("computing") as progress:
        for index, (scenario, method) in enumerate(jobs):
            request = replace(work.request, progress=share(progress, index, len(jobs)))
            try:
                curves.append(engines.run(scenario, method, request))
            except ComputationError as error:
                who = f"{method}: " if len(work.methods) > 1 else ""
                failures.append(f"Error: {prefix(scenario, work.scenarios)}{who}{error}")
                if isinstance(error, Diverged) and len(error.curve.t):
                    curves.append(error.curve)
    with telling(failures):
        if not curves:
            raise click.exceptions.Exit(FAILED)
        yield curves
        for curve in curves:
            for note in curve.notes:
                tell(f"Note: {prefix(curve.scenario, work.scenarios)}{note}")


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
