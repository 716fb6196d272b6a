"""The annealed closure: one replica instead of zero in (14), so M(u) ∝ p(u) exp(−½b²(u − ū)²)."""

import math

import numpy as np

from dynrep.theory import Array, Estimate, PerceptronModel, Request, fast_kernel

from ..closure import Closed, Points
from ..engine import refusal, solve_with
from ..resolution import Resolution
from .coupling import LEAST_RHO2, Centred, NormalGrid, coupling_strength, fast_exp, grid_with_step

__all__ = ["refusal", "run"]

# As ρ → 1, φ becomes a dipole at ū, and the field equation has no limit. So a root is sought only up to the
# first of these, and a minimum up to the second, or to the last root if that was greater.
_GREATEST_ROOT = 0.9
_GREATEST_MINIMUM = 0.8
_LADDER = (LEAST_RHO2, 0.05, 0.2, 0.4, 0.55, 0.7, 0.8, _GREATEST_ROOT)
_LONGEST_MOVE = 0.1
_MOST_ITERATIONS = 30
_WORK = 0.04
"""For each pair of a point and a value of s, in the units of `Budget`."""
_S_STEP = 0.3  # plus h. The integrand in s has a width of about 1 at every ρ
_SEARCH_EVERY = 16  # calls without a root, which is four steps, since trying the whole ladder is costly


def run(model: PerceptronModel, request: Request) -> Estimate:
    return solve_with(Annealed, model, request)


class Annealed:
    """Follows the smallest root of ρ²/α = ⟨(E[u|s] − ρs)²⟩, or the residual's minimum once that is gone."""

    def __init__(self, alpha: float, resolution: Resolution) -> None:
        self._alpha, self._grid = alpha, grid_with_step(_S_STEP + resolution.spacing)
        self._spacing, self._tolerance = resolution.spacing, resolution.saddle_tolerance
        self._rho2, self._bound, self._rootless_calls = LEAST_RHO2, _GREATEST_MINIMUM, 0
        self._work = 0.0

    def __call__(self, points: Points) -> Closed:
        fields = Centred.of(points.drawn_in(self._spacing))
        if self._alpha == math.inf or not np.isfinite(fields.mean).all():
            return Closed(fields.u, 0.0, 0.0)
        closed = self._descend(fields, self._rho2, self._bound if self._rootless_calls else _GREATEST_ROOT)
        self._rootless_calls = self._rootless_calls + 1 if closed.rootless else 0
        # The least minimum often jumps to or from ρ = 0, where the residual is ⟨ū²⟩. Other jumps are rare.
        beaten = closed.residual > fields.weight @ fields.mean**2 - 1e-6 / self._alpha
        if closed.rootless and (beaten or self._rootless_calls % _SEARCH_EVERY == 1):
            closed = self._look_around(fields, closed)
        if not closed.rootless:
            self._bound, self._rootless_calls = max(closed.rho2, _GREATEST_MINIMUM), 0
        self._rho2, work, self._work = closed.rho2, self._work, 0.0
        return closed._replace(work=work)

    def _look_around(self, fields: Centred, nearby: Closed) -> Closed:
        """A root, or a lower minimum, away from the `nearby` minimum; or else that one."""
        rungs = [self._at(fields, rho2) for rho2 in _LADDER]
        if roots := [rung for rung in rungs if rung.residual < 0]:
            return self._descend(fields, roots[0].rho2, _GREATEST_ROOT)
        allowed = (rung for rung in [nearby, *rungs] if rung.rho2 <= self._bound)
        best = min(allowed, key=lambda rung: rung.residual)
        return self._descend(fields, best.rho2, self._bound)

    def _descend(self, fields: Centred, rho2: float, bound: float) -> Closed:
        """Follow the residual's osculating parabolas, by moves that shorten whenever they turn back."""
        longest, last_move = _LONGEST_MOVE, 0.0
        for _ in range(_MOST_ITERATIONS):
            probe = 1e-3 * rho2 + 1e-5
            here, near, far = (self._at(fields, rho2 + k * probe).residual for k in range(3))
            curvature = (far - 2 * near + here) / probe**2
            move = _toward_root(here, (near - here) / probe - curvature * probe / 2, curvature)
            if move * last_move < 0:
                longest /= 2
            last_move = move = min(max(move, -longest, LEAST_RHO2 - rho2), longest, bound - rho2)
            rho2 += move
            if not abs(move) > 30 * self._tolerance * (1 - rho2):  # the parabola's error is of third order
                break
        closed = self._at(fields, rho2)
        return closed._replace(rootless=closed.residual * self._alpha > self._tolerance)

    def _at(self, fields: Centred, rho2: float) -> Closed:
        self._work += _WORK * fields.u.size * self._grid.s.size
        phi, row = np.zeros((2, fields.u.size))
        mismatch = _condition(fields, self._grid, math.sqrt(rho2), coupling_strength(rho2), row, phi)
        return Closed(phi, rho2, mismatch - rho2 / self._alpha)


def _toward_root(value: float, slope: float, curvature: float) -> float:
    """The move to a parabola's falling root, else to its minimum, else as far down in ρ as is allowed."""
    discriminant = slope * slope - 2 * value * curvature
    if discriminant < 0 < curvature:
        return -slope / curvature
    if discriminant < 0 or (slope >= 0 and curvature <= 0) or math.sqrt(discriminant) == slope:
        return -math.inf
    return 2 * value / (math.sqrt(discriminant) - slope)


@fast_kernel
def _condition(fields: Centred, grid: NormalGrid, rho: float, b: float, row: Array, phi: Array) -> float:
    """Add ∫ds 𝒩(s) s Π(u|s)/(ρp(u)) to `phi`, and return ⟨(E[u|s] − ρs)²⟩.

    Π(u|s) is proportional to p(u) exp(−½(s − b(u − ū))²).
    """
    mismatch = 0.0
    for node in range(fields.weight.size):
        first, end = fields.start[node], fields.start[node + 1]
        u, mass, own_phi = fields.u[first:end], fields.mass[first:end], phi[first:end]
        for j in range(grid.s.size):
            s, total, moment = grid.s[j], 0.0, 0.0
            for i in range(u.size):
                row[i] = fast_exp(-0.5 * (s - b * u[i]) * (s - b * u[i]))
                total += mass[i] * row[i]
                moment += mass[i] * row[i] * u[i]
            scale = grid.weight[j] * s / (rho * total)
            for i in range(u.size):
                own_phi[i] += scale * row[i]
            gap = fields.mean[node] + moment / total - rho * s
            mismatch += fields.weight[node] * grid.weight[j] * gap * gap
    return mismatch
