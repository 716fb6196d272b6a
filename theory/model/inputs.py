"""The inputs' covariance, as levels of equal eigenvalue."""

from dataclasses import dataclass
from typing import NamedTuple


class Level(NamedTuple):
    share: float
    """Of the N components."""
    eigenvalue: float
    teacher_share: float
    """Of the variance of the teacher's field."""


@dataclass(frozen=True)
class Inputs:
    """Both kinds of share sum to 1 over the levels, and the mean eigenvalue is 1."""

    levels: tuple[Level, ...] = (Level(1.0, 1.0, 1.0),)
