"""What one self-consistent run on one grid takes and gives, in either mode."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynrep.theory import Array

Indices = NDArray[np.int64]

Q_FLOOR, Q_CEILING = 1e-250, 1e160
"""A run stops outside this range. The ceiling is above Q_LIMIT, since a coarse grid gets there too soon."""


class Stop(Enum):
    """Why a run ended before its last node."""

    DIVERGED = auto()
    UNDERFLOWED = auto()
    COLLAPSED = auto()
    SETTLED = auto()


class Job(NamedTuple):
    nodes: Array
    """The time grid."""
    watched: Indices
    """The nodes at which Et is wanted."""
    samples: int
    kept: int = 0
    """How many examples' fields to return."""
    two_time: bool = False


class Examples(NamedTuple):
    x: NDArray[np.floating]  # [watched, example]
    y: Array
    z: Array


class Replica(NamedTuple):
    """The arrays stop early if Q left the range from Q_FLOOR to Q_CEILING."""

    R: Array  # [node]
    Delta: Array  # [node]: Q − R²
    Et: Array  # [watched]
    bias: Array  # [watched]: a bound on the relative excess of Δ that the finite sample causes
    speed: Array  # [step]: |dJ/dτ| in batch mode; on-line, the root mean square of G
    unresolved: Array  # [watched]: the part of Et that depends on what happens within a step
    examples: Examples | None = None
    C: Array | None = None  # [watched, watched]
    K: Array | None = None
    stop: Stop | None = None


def out_of_range(Q: float) -> Stop | None:
    if not Q <= Q_CEILING:
        return Stop.DIVERGED
    return Stop.UNDERFLOWED if 0 < Q < Q_FLOOR else None


def streams(seed: tuple[int, ...], count: int) -> list[np.random.Generator]:
    """Independent generators, so that a change in what one is used for leaves the others alone."""
    return [np.random.default_rng([*seed, index]) for index in range(count)]
