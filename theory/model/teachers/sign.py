"""The paper's teacher, whose label is its own noisy field."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy  # its submodules load on first use

from ...numerics.arrays import Array
from ...numerics.quadrature import normal_density, panels
from ..rule import Rule
from .base import FreshNodes, Probe, Teacher

_REACH = 5.8
"""Nodes stop here, which leaves out 7e-9 of the mass of y."""
_NEVER = 12.0
"""Standard deviations beyond which lies 1e-32 of the mass."""
_NEGLIGIBLE = 1e-14
"""A node is dropped if it has less than this share of the mass on which the rule may act."""
_FRESH_CUTS = np.array([0.0, 0.8, 1.8, 3.2, 5.0, 7.5])
_SEARCH = np.linspace(1e-9, _FRESH_CUTS[-1], 16)
_LEVELS = np.array([-6.0, -3.0, -1.0, 1.0, 3.0, 6.0])[:, None, None]


class Nodes(NamedTuple):
    """A quadrature over (y, z). If `mirrored`, it holds only z > 0, and the weights still sum to 1."""

    y: Array
    z: Array
    weight: Array
    mirrored: bool


@dataclass(frozen=True)
class SignTeacher(Teacher):
    """z = ±(y + Σn), with y and n standard normal, and the sign flipped with probability λ.

    Noise that is added to this label is the same as noise on the weights, so Σ holds both.
    """

    output_noise: float
    weight_noise: float

    @property
    def spread(self) -> float:
        """The standard deviation of z."""
        return math.hypot(1.0, self.weight_noise)

    @property
    def signal(self) -> float:
        """⟨y sgn z⟩."""
        return (1 - 2 * self.output_noise) * (2 / np.pi) ** 0.5 / self.spread  # type: ignore[no-any-return]

    def label(self, y: Array, rng: "np.random.Generator") -> Array:
        noisy = y.ravel() + self.weight_noise * rng.standard_normal(y.size)
        return np.where(rng.random(y.size) < self.output_noise, -noisy, noisy)

    def uniform_count(self, mirrored: bool) -> int:
        return 1 + (self.output_noise > 0 and not mirrored) + (self.weight_noise > 0)

    def sample(self, uniforms: Array, mirrored: bool) -> tuple[Array, Array]:
        rows, flip, ndtri = iter(uniforms), self.output_noise, scipy.special.ndtri
        first = next(rows)
        if mirrored:  # the flipped examples are those with a negative field, so one uniform does for both
            flipped = first < flip
            share = np.where(flipped, first, 1 - first) / np.where(flipped, flip, 1 - flip)
            field = np.where(flipped, 1.0, -1.0) * ndtri(share / 2)
            z = np.abs(field)
        else:
            field = ndtri(first)
            z = np.where(next(rows) < flip, -field, field) if flip else field
        y = (field + self.weight_noise * ndtri(next(rows))) / self.spread if self.weight_noise else field
        return y[None], self.spread * np.where(z == 0, np.finfo(np.float32).tiny, z)

    def fresh_nodes(self, probe: Probe, order: int, mirrored: bool = False) -> FreshNodes:
        """Given the noisy field, x and y are jointly Gaussian, so one integral is left to quadrature."""
        rule, R, (slope, y_sd) = probe.rule, float(probe.R[0]), self.given_field()
        sd = max((probe.Delta + (R * y_sd) ** 2) ** 0.5, 1e-14 * abs(R), 1e-150)
        cuts, parts = _fresh_cuts(rule.z_breakpoints, self.spread), []
        for side in (1.0,) if mirrored else (1.0, -1.0):
            grid, mean = None, side * slope * R * _SEARCH[:, None] + probe.b
            for flip, chance in (1.0, 1 - self.output_noise), (-1.0, self.output_noise):
                if chance:
                    to_z = side * flip * self.spread
                    if grid is None or not rule.fixed_cuts:
                        gaps = (mean - probe.cuts(to_z * _SEARCH)) / sd
                        grid = panels(np.unique(np.concatenate([cuts, _crossings(gaps)])), order)
                    parts.append([side * grid[0], to_z * grid[0], chance * grid[1]])
        field, z, weight = np.concatenate(parts, axis=1)
        weight *= normal_density(field) * (2 if mirrored else 1)
        return FreshNodes(slope * field[None], y_sd**2, z, weight, mirrored)

    def nodes(self, count: int, rule: Rule, width: float, *, mirrored: bool, sign_only: bool) -> Nodes:
        """About `count` nodes per half line and label, which resolve structure of size `width` at y = 0."""
        if self.weight_noise and not sign_only:
            y, z, weight = self._plane(count, rule)
        else:
            width = min(width, 4 * self.weight_noise or 1.0, 1.0)
            y, weight = _half_line(count, width, rule.z_breakpoints)
            y, weight = np.concatenate([-y[::-1], y]), np.concatenate([weight[::-1], weight])
            z, weight = np.ones_like(y) if sign_only else np.abs(y), weight * self.positive_chance(y)
        if not mirrored:
            y, z, weight = np.concatenate([-y, y]), np.concatenate([-z, z]), np.tile(weight, 2)
        kept = weight > _NEGLIGIBLE * weight.sum() * np.exp(-(self.last_breakpoint(rule) ** 2) / 2)
        return Nodes(y[kept], z[kept], weight[kept] / weight[kept].sum(), mirrored)

    def last_breakpoint(self, rule: Rule) -> float:
        """The last breakpoint of a rule in z, in standard deviations. The rule may act only beyond it."""
        return float(_cuts(np.divide(rule.z_breakpoints, self.spread))[-2])

    def positive_chance(self, y: Array) -> Array:
        """Prob(z > 0 | y)."""
        unflipped = scipy.special.ndtr(y / self.weight_noise) if self.weight_noise else y > 0
        return np.asarray(self.output_noise + (1 - 2 * self.output_noise) * unflipped)

    def given_field(self) -> tuple[float, float]:
        """(slope, sd): given that y + Σn = spread · f, y is normal with mean slope · f and this deviation."""
        return 1 / self.spread, self.weight_noise / self.spread

    def characteristic(self, k: Array) -> Array:
        """⟨exp(ik·y·sgn z)⟩, which is complex."""
        scaled = k / (self.spread * 2**0.5)
        skew = np.exp(-((self.weight_noise * scaled) ** 2)) * scipy.special.dawsn(scaled) * 2 / np.pi**0.5
        return np.asarray(np.exp(-0.5 * k * k) + 1j * (1 - 2 * self.output_noise) * skew)

    def _plane(self, count: int, rule: Rule) -> tuple[Array, Array, Array]:
        """Nodes with z > 0 in polar coordinates of (y, n), where both y = 0 and z = 0 are rays."""
        wedge = np.arctan(self.weight_noise)
        # The mass beyond a breakpoint b lies within an angle of about 1/b of the z axis.
        per_radian = 0.17 * (1 + self.last_breakpoint(rule) / 2)
        sectors = [
            panels(np.array([low, high]), max(2, round(count * (0.15 + per_radian * (high - low)))))
            for low, high in [(0.0, wedge), (wedge, np.pi)]
        ]
        rays = []
        for angle, angular in zip(*np.concatenate(sectors, axis=1), strict=True):
            slope = self.spread * np.sin(angle)
            cuts = _cuts(np.divide(rule.z_breakpoints, slope))
            radius, radial = panels(cuts, _per_panel(count, cuts))
            weight = angular * radial * radius * normal_density(radius)
            rays.append([radius * np.sin(angle - wedge), radius * slope, weight])
        y, z, weight = np.concatenate(rays, axis=1)
        weights = [(1 - self.output_noise) * weight, self.output_noise * weight]
        return np.concatenate([y, -y]), np.tile(z, 2), np.concatenate(weights)


def _cuts(breakpoints: Array) -> Array:
    """0, the breakpoints, and an end. The density falls as much after the last as from 0 to `_REACH`."""
    inner = np.append(0.0, breakpoints[breakpoints < _NEVER])
    return np.append(inner, np.hypot(_REACH, inner[-1]))


@lru_cache(16)
def _fresh_cuts(z_breakpoints: tuple[float, ...], spread: float) -> Array:
    cuts, breaks = _FRESH_CUTS, np.divide(z_breakpoints, spread)
    if last := _cuts(breaks)[-2]:  # the tail beyond it is resolved like a whole Gaussian
        cuts = np.union1d(cuts, np.hypot(last, cuts[[0, 2, 3, 4, 5]]))
    return np.concatenate([cuts, np.minimum(breaks, cuts[-1])])


def _per_panel(count: int, cuts: Array) -> int:
    return max(3, round(count / float(len(cuts) - 1) ** 0.5))


def _half_line(count: int, width: float, breakpoints: tuple[float, ...]) -> tuple[Array, Array]:
    """Gauss nodes on y > 0 with normal weights, evenly spaced in asinh(y / 3·width)."""
    scale = 3 * max(width, 1e-9)
    cuts = np.arcsinh(_cuts(np.array(breakpoints)) / scale)
    nodes, weights = panels(cuts, _per_panel(count, cuts))
    y = scale * np.sinh(nodes)
    return y, weights * np.cosh(nodes) * normal_density(y)


def _crossings(gaps: Array) -> Array:
    """Where the mean field passes a cut of the probe. `gaps` is their distance, in standard deviations."""
    gaps = np.clip(gaps, -1e150, 1e150) - _LEVELS
    level, point, cut = np.nonzero(gaps[:, :-1] * gaps[:, 1:] < 0)
    before, after = gaps[level, point, cut], gaps[level, point + 1, cut]
    per_sd = (_SEARCH[1] - _SEARCH[0]) / np.abs(after - before)
    # The integrand is smooth on that scale, so crossings that are closer than it can share a cut.
    crossings: Array = per_sd * np.round(_SEARCH[point] / per_sd + np.abs(before))
    return crossings.clip(max=_FRESH_CUTS[-1])
