"""What is asked of an engine, beyond the scenario: when, how accurately and with what resources."""

import math
import os
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np

from ..compiler.syntax import parse_count, parse_number
from ..errors import InputError
from ..model.scenario import LARGEST
from ..numerics.arrays import Array
from .parallel import Progress

MAX_TIMES = 100_000

Times = Iterable[float | str] | float | str | None


@dataclass(frozen=True, eq=False)
class Request:
    times: Array
    """Sorted and without repeats. The default is 21 times from 0 to 10."""
    tol: float
    """The accuracy that a solver aims at, in Eg and Et."""
    n: int
    runs: int
    seed: int
    threads: int
    """The default is all cores."""
    fields: bool
    """Whether to keep the distribution of the fields at each time."""
    two_time: bool
    """Whether to keep the two-time correlation and response."""
    progress: Progress

    def __init__(
        self,
        times: Times = None,
        tol: float = 1e-3,
        n: int = 10_000,
        runs: int = 8,
        seed: int = 0,
        threads: int | None = None,
        fields: bool = False,
        two_time: bool = False,
        progress: Progress | None = None,
    ) -> None:
        vars(self).update(
            times=_checked_times(times),
            tol=_checked_tolerance(tol),
            n=parse_count("n", n, 2, 10**9),
            runs=parse_count("runs", runs, 1, 10**6),
            seed=parse_count("seed", seed, 0, 2**64 - 1),
            threads=usable_cores() if threads is None else parse_count("threads", threads, 1, 4096),
            fields=fields,
            two_time=two_time,
            progress=progress or _ignore,
        )

    def at(self, times: Array) -> "Request":
        """The same request at other times, which are already sorted and checked."""
        other = copy(self)
        vars(other).update(times=times)
        return other


def usable_cores() -> int:
    """The cores that this process may use, which on a cluster are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _ignore(fraction: float) -> None:
    """The progress report of a caller who wants none."""


def _checked_times(times: Times) -> Array:
    if times is None:
        return np.linspace(0.0, 10.0, 21)
    single = isinstance(times, str) or not np.iterable(times)
    given: list[object] = [times] if single else list(times)  # type: ignore[arg-type]
    if not 1 <= len(given) <= MAX_TIMES:
        raise InputError(f"times: expected 1 to {MAX_TIMES:,} times, got {len(given):,}")
    values = [parse_number("times", time) + 0.0 for time in given]
    for time in values:
        if not (0 <= time <= LARGEST or time == math.inf):
            raise InputError(f"times: expected numbers from 0 to {LARGEST:g}, or inf, got {time:g}")
    return np.unique(values)


def _checked_tolerance(tol: object) -> float:
    value = parse_number("tol", tol)
    if not 1e-10 <= value <= 0.1:
        raise InputError(f"tol: expected a number from 1e-10 to 0.1, got {value:g}")
    return value
