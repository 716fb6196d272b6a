"""The best point that `tune` found, and what to tell the user about it."""

from dataclasses import dataclass, field, fields

import numpy as np

from ..numerics.arrays import Array
from .columns import LET_PREFIX, Row
from .curve import Curve

Bounds = dict[str, tuple[float, float]]

_MOST_TIES_TOLD = 10
_SMALLEST_ERROR = 1e-6
"""A smaller difference in Eg, beside its scale, would not show in the digits that are printed."""


def scale_of_minimum(curve: Curve) -> float:
    """What `tol` is relative to at the curve's least Eg."""
    return float(curve.metric.scale(curve.Eg)[curve.Eg.argmin()])


def error_of_minimum(curve: Curve) -> float:
    """The error in the curve's least Eg."""
    return float(np.fmax(curve.Eg_err[curve.Eg.argmin()], _SMALLEST_ERROR * scale_of_minimum(curve)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Tuning(Curve):
    """The curve at the best point, with one output time, and what the search found."""

    best: dict[str, float]
    """The best value of each tuned setting."""
    baseline: float | None
    """Eg at `t_max` with the scenario as given, or None if that diverges or is not covered."""
    bounds: Bounds = field(default_factory=dict)
    on_bound: tuple[str, ...] = ()
    flat: tuple[str, ...] = ()
    """The settings that can be halved or doubled without a rise in Eg beyond its error."""
    evaluations: int = 0
    unreachable: tuple[str, ...] = ()
    """Why the method gave no answer at some points within the bounds."""
    ties: tuple[float, ...] = ()
    """The times of other minima of Eg that are as low, within the errors."""
    profiles: dict[str, Array] = field(default_factory=dict)
    """For each tuned setting, rows of (value, Eg): along t at the best point, and else at every trial."""

    @property
    def curve(self) -> Curve:
        """The curve alone."""
        return Curve(**{part.name: getattr(self, part.name) for part in fields(Curve)})

    def rows(self) -> list[Row]:
        return [row | {"tuned": " ".join(self.best), "baseline": self.baseline} for row in super().rows()]

    @property
    def remarks(self) -> list[str]:
        return [*self.findings(), *self.notes]

    @property
    def avoided(self) -> float | None:
        """How much lower Eg is than the baseline."""
        return None if self.baseline is None else self.baseline - float(self.Eg[0])

    def _shown(self, error: float) -> str:
        return f"{error:.5f}" if scale_of_minimum(self) == 1 else f"{error:.5g}"

    def findings(self) -> list[str]:
        """What the user should know, in sentences."""
        point = ", ".join(f"{name} = {value:.4g}" for name, value in self.best.items())
        lines = [f"Eg is least, {self._shown(self.Eg[0])}, at {point}."]
        if self.avoided is None or self.baseline is None:
            lines.append("Untuned, the scenario has no result at the last time to compare with.")
        else:
            cause = "overfitting and a poor rate" if "eta" in self.best else "overfitting"
            if any(name.startswith(LET_PREFIX) for name in self.best):
                cause = "error"
            gain = f"tuning avoids {self._shown(self.avoided)} of {cause}"
            if self.avoided <= error_of_minimum(self):
                gain = f"within the error, tuning in these bounds avoids no {cause.split()[0]}"
            lines.append(f"Untuned, Eg is {self._shown(self.baseline)} at the last time: {gain}.")
        if self.ties:
            times = ", ".join(f"{time:.4g}" for time in self.ties[:_MOST_TIES_TOLD])
            more = f" and {len(self.ties) - _MOST_TIES_TOLD} more" * (len(self.ties) > _MOST_TIES_TOLD)
            lines.append(f"Within the error, Eg is as low at t = {times}{more}.")
        for name in self.on_bound:
            low, high = self.bounds[name]
            lines.append(f"The best {name} lies on a bound of its range, {low:g} to {high:g}.")
        for name in self.flat:
            lines.append(
                f"The minimum is flat in {name} within the error: half or twice the value does as well."
            )
        return lines + [f"Some points within the bounds were left out: {why}" for why in self.unreachable[:1]]
