"""The eigenvalues of the inputs' covariance, and how the teacher is spread over them."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...numerics.arrays import Array
from .levels import fewest_levels, normalised

_DIGITS = 13
"""Eigenvalues that agree to this many digits are one."""


@dataclass(frozen=True, eq=False)
class Inputs:
    """A level is a row of (share of the components, eigenvalue, share of the teacher field's variance).

    Both kinds of share sum to 1 over the levels, and the mean eigenvalue is 1.
    """

    all_levels: Array = field(default_factory=lambda: np.ones((1, 3)))
    """[level, 3]: the whole spectrum, by falling eigenvalue."""
    teacher_norm: float = 1.0
    """B·B with no λ. It counts the components whose eigenvalue is 0, which the teacher's field does not."""

    @staticmethod
    def from_levels(levels: ArrayLike) -> "Inputs":
        """From [level, 3], with each column in any units. A row may be a single component."""
        levels = merged(*np.asarray(levels, float).clip(0).T)
        seen = levels[levels[:, 1] > 0]
        return Inputs(levels, float((seen[:, 2] / seen[:, 1]).sum()))

    @property
    def isotropic(self) -> bool:
        return len(self.all_levels) == 1

    @cached_property
    def largest(self) -> float:
        """The largest eigenvalue."""
        return float(self.all_levels[0, 1])

    def levels(self, tol: float, horizon: float = math.inf) -> Array:
        """[level, 3]: few levels with which every mode's decay, summed over the spectrum, is right to `tol`.

        `horizon` is the largest τ at which exp(−λτ) is needed. Eigenvalues far below its inverse then merge.
        """
        return self.all_levels if self.isotropic else _levels(self, tol, horizon)

    def quadrature(self, parts: int) -> Array:
        """[level, 3]: the whole spectrum, for sums that need not decay. More `parts` resolve it better."""
        return self.all_levels

    def with_lengths(self, levels: Array, whole: bool) -> Array:
        """With each level's part of B·B as a fourth column. `whole` adds a level for the unseen rest."""
        lengths = np.divide(levels[:, 2], levels[:, 1], out=np.zeros(len(levels)), where=levels[:, 1] > 0)
        rows, unseen = np.column_stack([levels, lengths]), self.teacher_norm - lengths.sum()
        return np.vstack([rows, [0, 0, 0, unseen]]) if whole and unseen else rows

    def components(self, N: int) -> tuple[Array, Array]:
        """Each of N components' eigenvalue λ, and the variance v of √N·B on it. λ and λv have the mean 1."""
        if self.isotropic:
            return np.ones(N), np.ones(N)
        share, eigenvalue, teacher = self.all_levels.T
        ranks, edges = np.r_[0, share.cumsum()], np.linspace(0, 1, N + 1)
        eigenvalues, parts = (
            N * np.diff(np.interp(edges, ranks, np.r_[0, part.cumsum()]))
            for part in (share * eigenvalue, teacher)
        )
        return eigenvalues, np.divide(parts, eigenvalues, out=np.zeros(N), where=eigenvalues > 0)


def merged(shares: Array, eigenvalues: Array, teacher_shares: Array) -> Array:
    """One normalised level for each distinct eigenvalue."""
    mantissa, exponent = np.frexp(eigenvalues / eigenvalues.max())
    distinct, place = np.unique(-np.ldexp(mantissa.round(_DIGITS), exponent), return_inverse=True)
    totals = [np.bincount(place, column).astype(float) for column in (shares, teacher_shares)]
    return normalised(totals[0], np.abs(distinct), totals[1])


@lru_cache(64)
def _levels(inputs: Inputs, tol: float, horizon: float) -> Array:
    levels = fewest_levels(inputs.all_levels, tol, horizon)
    levels.flags.writeable = False
    return levels
