"""The replica closure: the paper's saddle point (14–16) in full."""

import math

import numpy as np

from dynrep.theory import Array, Estimate, PerceptronModel, Request

from ..closure import Closed, Points
from ..engine import refusal, solve_with
from ..resolution import Resolution
from .coupling import LEAST_RHO2, Centred, coupling_strength, grid_with_step
from .entropic import transport

__all__ = ["refusal", "run"]

_MOST_ITERATIONS = 40
# While a few fields are far out, as after a start from Δ₀ = 0, there are further roots. The one wanted grows
# from 0, so below this ρ² it is approached from underneath.
_SMALL = 0.05
_WORK = 0.12
"""Of one transport, for each pair of a point and a value of s, in the units of `Budget`."""
_CEILING_GAP = 0.12  # times h: 1 − ρ² at the ceiling. The error of the straight line above it shrinks with h
_SLOPES = (-5, -0.01)  # times 1/α. Bounds keep one rough secant from making every later guess pass for a root
_NO_ROOT = 0.05  # times 1/α: a smaller residual at ρ = 1 is the mesh's error, not a lost root
_S_STEP, _LONGEST_S_STEP = 0.7, 1.1  # in units of √(1 − ρ²), the width of Π(s|u); h is added to the first


def run(model: PerceptronModel, request: Request) -> Estimate:
    return solve_with(Replica, model, request)


class Replica:
    """Solves ρ²/α = ⟨(E[u|s] − ρs)²⟩ for ρ², with φ = E[s|u]/ρ.

    The grid in s must resolve √(1 − ρ²), so it serves only up to a ceiling. From there φ and the residual
    are linear in ρ², up to their exact values at ρ = 1.
    """

    def __init__(self, alpha: float, resolution: Resolution) -> None:
        self._alpha, self._spacing = alpha, resolution.spacing
        self._ceiling = 1 - _CEILING_GAP * resolution.spacing
        self._tolerance = resolution.saddle_tolerance
        # From the last call: the root, the residual's slope there, and how p differed from a Gaussian.
        self._rho2, self._slope, self._excess = LEAST_RHO2, -1 / alpha, 0.0
        self._floor = self._work = 0.0
        self._s, self._shape = np.zeros(1), np.zeros((0, 1))

    def __call__(self, points: Points) -> Closed:
        points = points.drawn_in(self._spacing)
        fields = Centred.of(points)
        if self._alpha == math.inf or not np.isfinite(fields.mean).all():
            return Closed(fields.u, 0.0, 0.0)
        variance = np.add.reduceat(fields.mass * fields.u**2, fields.start[:-1])
        expected = self._gaussian_residual(fields, variance, self._rho2) + self._excess
        guess = self._rho2 - expected / self._slope
        floor = self._alpha * float(fields.weight @ fields.mean**2)  # no root lies below
        if self._rho2 > self._ceiling:
            guess = 1.0
        elif self._rho2 < _SMALL:
            guess = min(floor * self._rho2 / max(self._floor, LEAST_RHO2), 2 * floor)
        closed, self._floor = self._root(points, fields, variance, max(guess, floor)), floor
        self._rho2 = max(closed.rho2, LEAST_RHO2)
        self._excess = -self._gaussian_residual(fields, variance, self._rho2)
        work, self._work = self._work, 0.0
        # E[s] = 0 on every node, whatever the iteration left.
        return closed._replace(phi=closed.phi - points.spread_out(points.mean(closed.phi)), work=work)

    def _root(self, points: Points, fields: Centred, variance: Array, rho2: float) -> Closed:
        """The secant method, kept inside a bracket. The residual is ⟨ū²⟩ ≥ 0 at ρ = 0."""
        low, high, last = 0.0, 1.0, None
        for _ in range(_MOST_ITERATIONS):
            if rho2 >= self._ceiling:
                closed = self._past_ceiling(points, fields, variance)
                if closed.rho2 > self._ceiling:
                    return closed
            else:
                closed = self._at(fields, variance, max(rho2, LEAST_RHO2), self._tolerance)
            rho2, residual = closed.rho2, closed.residual
            low, high = (rho2, high) if residual > 0 else (low, rho2)
            if last is not None and (residual - last.residual) * (rho2 - last.rho2) < 0:
                self._learn_slope((residual - last.residual) / (rho2 - last.rho2))
            better, last = rho2 - residual / self._slope, closed
            if min(abs(better - rho2), high - low) <= self._tolerance * min(100 * rho2, 1.0) + 2 * LEAST_RHO2:
                return closed._replace(rho2=min(max(better, low), high))
            bracketed = low < better and (better < high or high == 1)
            rho2 = min(better if bracketed else (low + high) / 2, 2 * rho2)
        return closed._replace(converged=False)

    def _learn_slope(self, slope: float) -> None:
        self._slope = min(max(slope, _SLOPES[0] / self._alpha), _SLOPES[1] / self._alpha)

    def _past_ceiling(self, points: Points, fields: Centred, variance: Array) -> Closed:
        """The root above the ceiling, or the solution on the ceiling if the root is below it."""
        score, finest = points.scores(), points.finer or points
        self._work += finest.u.size
        squared_distance = finest.weight @ finest.mean((finest.u - finest.scores()) ** 2)  # Wasserstein's
        at_one = float(squared_distance) - 1 / self._alpha
        if at_one >= 0:
            return Closed(score, 1.0, at_one, rootless=at_one * self._alpha > _NO_ROOT)
        # The closer the root is to 1, the less the ceiling's solution counts.
        gap = 1 - self._ceiling
        expected_share = min(max(1 - self._rho2, at_one / self._slope, 1e-3 * gap) / gap, 1.0)
        closed = self._at(fields, variance, self._ceiling, self._tolerance / expected_share)
        if closed.residual <= 0:
            return closed
        self._learn_slope((at_one - closed.residual) / gap)
        share = at_one / (at_one - closed.residual)
        return Closed(score + share * (closed.phi - score), 1 - share * gap, 0.0, converged=closed.converged)

    def _at(self, fields: Centred, variance: Array, rho2: float, tolerance: float) -> Closed:
        """Solve for ζ at one ρ, starting from the last solution's departure from the Gaussian one."""
        grid = grid_with_step(min(_S_STEP + self._spacing, _LONGEST_S_STEP) * math.sqrt(1 - rho2))
        if not self._shape.size or not np.isfinite(self._shape).all():
            self._shape = np.zeros((variance.size, grid.s.size))
        elif grid.s is not self._s:
            self._shape = np.array([np.interp(grid.s, self._s, row) for row in self._shape])
        self._s = grid.s
        self._work += _WORK * fields.u.size * grid.s.size
        scale = (coupling_strength(rho2) * _gaussian_gain(variance, rho2))[:, None] + 1e-12
        parabola = grid.s**2 / 2
        g = scale * (parabola + self._shape)
        phi, mismatch, error = transport(fields, grid, rho2, tolerance * math.sqrt(rho2), g)
        self._shape = g / scale - parabola
        return Closed(phi, rho2, mismatch - rho2 / self._alpha, converged=error < 10 * tolerance)

    def _gaussian_residual(self, fields: Centred, variance: Array, rho2: float) -> float:
        """The residual if every node were Gaussian. Its change predicts how the root moves."""
        gap = _gaussian_gain(variance, rho2) - math.sqrt(rho2)
        return float(fields.weight @ (fields.mean**2 + gap**2) - rho2 / self._alpha)


def _gaussian_gain(variance: Array, rho2: float) -> Array:
    """(E[u|s] − ū)/s for a Gaussian p."""
    root = np.sqrt((1 - rho2) ** 2 + 4 * rho2 * variance)
    return np.asarray(2 * math.sqrt(rho2) * variance / (1 - rho2 + root + 1e-300))
