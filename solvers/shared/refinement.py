"""Error control for the deterministic methods: refine everything at once until two solutions agree."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from dynrep.theory import Estimate, Metric, Progress

from .budget import OutOfWork
from .outputs import scales

EXACT_TOL = 1e-6
"""The methods that are exact and cheap meet this, whatever looser tolerance was asked for."""
_ROUNDING = 1e-12

Level = TypeVar("Level")


def refine(levels: Iterable[Level], compare: Callable[[Level, Level], tuple[Estimate, bool]]) -> Estimate:
    """Solve ever finer `levels`, until `compare(coarse, fine)` says that its estimate is good enough.

    When the levels or the work run out, the last estimate stands.
    """
    estimates = []
    try:
        for coarse, fine in pairwise(levels):
            estimate, good = compare(coarse, fine)
            estimates = [estimate]
            if good:
                break
    except OutOfWork:
        if not estimates:
            raise
    return estimates[0]


def refine_uniformly(
    levels: Iterable[Estimate], metric: Metric, tol: float, erratic: bool = False
) -> Estimate:
    """`refine`, with the largest difference between two levels as the error at all times.

    Each level must at least halve the error, and two curves may cross at any one time. Where convergence
    is `erratic`, two levels may agree by chance, so half of the difference before counts as well.
    """
    earlier: dict[str, float] = {}

    def compare(coarse: Estimate, fine: Estimate) -> tuple[Estimate, bool]:
        scale, errors, trusted = scales(fine), {}, bool(earlier) or not erratic
        for name, gaps in Estimate.combine([1, -1], [fine, coarse]).values.items():
            if name in scale:
                gap = np.max(np.abs(gaps) / scale[name][: len(gaps)], initial=0.0)
                errors[name] = scale[name] * (max(gap, erratic * earlier.get(name, 0.0) / 2) + _ROUNDING)
                earlier[name] = gap
        return fine.widened(errors), trusted and metric.tolerance_reached(fine.values, errors) <= tol

    return refine(levels, compare)


def progress_by_level(progress: Progress) -> Iterator[Progress]:
    """Their number is not known, so the first level gets a fifth, and each later one ¾ of what is left."""

    def report(left: float, share: float, done: float) -> None:
        progress(1 - left * (1 - share * done))

    left, share = 1.0, 0.2
    while True:
        yield partial(report, left, share)
        left, share = left * (1 - share), 0.75
