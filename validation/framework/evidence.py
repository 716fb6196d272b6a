"""What a check hands in, and how it is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from dynrep.theory import Array

Relation = Literal["within", "above", "measured"]
"""The observed value is within the tolerance of the expected one; is above it by more; or is only shown."""


class Noise(NamedTuple):
    """The sampling error of the difference between an observed and an expected value."""

    standard_error: ArrayLike
    degrees: int
    """Of freedom, in the estimate of the standard error."""
    grain: float = 0.0
    """For a frequency, one over the number of trials."""

    def half_width(self, false_alarm_rate: float) -> Array:
        """Student's two-sided interval. A rare event may not occur at all, hence Wilson's term t²/trials."""
        quantile = -float(stdtrit(self.degrees, false_alarm_rate / 2))
        return np.asarray(np.multiply(quantile, self.standard_error) + quantile**2 * self.grain)


@dataclass(frozen=True)
class Comparison:
    """One quantity at one or more points. Scalars broadcast."""

    subject: str
    quantity: str
    expected: ArrayLike
    observed: ArrayLike
    allowance: ArrayLike
    """The part of the tolerance that is not for sampling or a finite N."""
    at: ArrayLike = math.nan
    axis: str = "t"
    finite_n: ArrayLike = 0.0
    noise: Noise | None = None
    relation: Relation = "within"
    widest: ArrayLike = math.inf
    """Where the tolerance is made of estimated errors: the most that it may be, however wide they are."""

    @property
    def size(self) -> int:
        return np.broadcast(self.at, self.expected, self.observed).size


class Trend(NamedTuple):
    """How a gap closes. It is drawn on logarithmic axes, and not judged."""

    subject: str
    quantity: str
    axis: str
    at: ArrayLike
    gap: ArrayLike


class Datum(NamedTuple):
    """One number of a comparison, with its tolerance settled."""

    subject: str
    quantity: str
    axis: str
    relation: Relation
    at: float
    expected: float
    observed: float
    allowance: float
    finite_n: float
    sampling: float
    widest: float = math.inf

    @property
    def tolerance(self) -> float:
        return min(self.allowance + self.finite_n + self.sampling, self.widest)

    @property
    def gap(self) -> float:
        return self.observed - self.expected

    @property
    def used(self) -> float:
        """The share of the tolerance that is used up. Above 1 the point fails, as it does with any NaN."""
        if not (math.isfinite(self.gap) and math.isfinite(self.tolerance)):
            return math.inf
        if self.relation == "above":
            return self.tolerance / self.gap if self.gap > 0 else math.inf
        if self.gap == 0 or self.relation == "measured":
            return 0.0
        return abs(self.gap) / self.tolerance if self.tolerance > 0 else math.inf

    @property
    def where(self) -> str:
        return "" if math.isnan(self.at) else f"{self.axis} = {self.at:g}"

    @property
    def place(self) -> str:
        return f"{' at '.join(filter(None, [self.quantity, self.where]))}; {self.subject}"


def judge(comparisons: Sequence[Comparison], false_alarm_rate: float) -> list[list[Datum]]:
    """Each comparison's points. The sampled ones share the false-alarm rate equally (Bonferroni)."""
    sampled = sum(comparison.size for comparison in comparisons if comparison.noise)
    return [_points(comparison, false_alarm_rate / max(sampled, 1)) for comparison in comparisons]


def _points(comparison: Comparison, false_alarm_rate: float) -> list[Datum]:
    sampling = comparison.noise.half_width(false_alarm_rate) if comparison.noise else 0.0
    values = comparison.at, comparison.expected, comparison.observed
    columns = np.broadcast_arrays(
        *values, comparison.allowance, comparison.finite_n, sampling, comparison.widest
    )
    return [
        Datum(comparison.subject, comparison.quantity, comparison.axis, comparison.relation, *row)
        for row in np.column_stack([column.ravel() for column in columns]).astype(float).tolist()
    ]
