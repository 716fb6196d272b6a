"""Panels on many lines at once, for nested Gaussian integrals of functions that jump or change sharply."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .arrays import Array, Indices
from .quadrature import normal_density, panels

REACH = 8.5
"""Standard deviations, beyond which lies 2e-17 of the mass. A label may grow fast, so it is generous."""
_CUTS = np.array([-REACH, -5.0, -3.2, -1.8, -0.8, 0.0, 0.8, 1.8, 3.2, 5.0, REACH])
_NARROWEST = 1e-13
"""A panel that is narrower is rounding."""
_BISECTIONS = 50
_MOST_PASSES = 40
_GAP_LEVELS = np.array([-6.0, -3.0, -1.0, 1.0, 3.0, 6.0])
"""A smoothed step is resolved by cuts this many standard deviations from its middle."""
_WIDEST_GAP = 4.0
"""A panel that spans fewer standard deviations of a smoothed step needs no cut."""

OnLines = Callable[[Indices, Array], Array]
"""A function of the lines' indices and of positions on them, which broadcast."""


class Panels(NamedTuple):
    """Intervals of a standard normal variable, in the order of their lines and then from left to right."""

    line: Indices
    low: Array
    high: Array

    @classmethod
    def between(cls, lines: int, line: Indices, cuts: Array) -> "Panels":
        """The panels that suit a Gaussian on each of so many lines, with further cuts on some."""
        line = np.concatenate([np.repeat(np.arange(lines), len(_CUTS)), line])
        cuts = np.concatenate([np.tile(_CUTS, lines), cuts.clip(-REACH, REACH)])
        order = np.lexsort((cuts, line))
        line, cuts = line[order], cuts[order]
        kept = np.diff(cuts) > _NARROWEST  # it is negative from one line to the next
        return cls(line[1:][kept], cuts[:-1][kept], cuts[1:][kept])

    def take(self, chosen: np.ndarray) -> "Panels":
        return Panels(self.line[chosen], self.low[chosen], self.high[chosen])

    def split(self, shares: Array) -> "Panels":
        """Each panel cut at these shares of its width, given as [panel, cut]."""
        low, high = self.low[:, None], self.high[:, None]
        cuts = np.hstack([low, low + (high - low) * np.sort(shares.clip(0, 1)), high])
        panel, place = np.nonzero(np.diff(cuts) > 0)
        return Panels(self.line[panel], cuts[panel, place], cuts[panel, place + 1])

    def nodes(self, order: int) -> tuple[Array, Array]:
        """Positions and normal weights, as [panel, node]."""
        u, weight = panels(np.column_stack([self.low, self.high]), order)
        return u, weight * normal_density(u)


def sign_changes(function: OnLines, lines: int, points: int) -> tuple[Indices, Array]:
    """The lines and positions at which any of several functions, along a last axis, changes its sign."""
    scan = np.linspace(-REACH, REACH, points) + 1e-3 / np.pi  # a round number may be a root
    signs = np.sign(function(np.arange(lines)[:, None], scan))
    line, place, which = np.nonzero(np.abs(np.diff(signs, axis=1)) > 0)
    low, high, first = scan[place], scan[place + 1], signs[line, place, which]
    for _ in range(_BISECTIONS if len(line) else 0):
        middle = (low + high) / 2
        same = np.sign(function(line, middle)[np.arange(len(line)), which]) == first
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return line, high


def resolving(start: Panels, function: OnLines, order: int, tol: float) -> Panels:
    """Halve the panels until Gauss's rule integrates the function and its square to a relative `tol`."""

    def moments(some: Panels) -> Array:
        u, weight = some.nodes(order)
        values = np.nan_to_num(function(some.line[:, None], u))
        return np.array([np.vecdot(weight, values), np.vecdot(weight, values**2)])

    size = (moments(start)[1].sum() / (start.line[-1] + 1)) ** np.array([[0.5], [1.0]])

    def halves(some: Panels) -> tuple[np.ndarray, Array]:
        middle = (some.low + some.high) / 2
        finer = moments(some._replace(high=middle)) + moments(some._replace(low=middle))
        rough = (np.abs(finer - moments(some)) > tol * size).any(axis=0)
        return rough, np.full((rough.sum(), 1), 0.5)

    return _refined(start, halves, passes=12)


def resolving_steps(start: Panels, gaps: OnLines) -> Panels:
    """Cut the panels around smoothed steps. `gaps` is the distance to each, in its standard deviations."""

    def around_steps(some: Panels) -> tuple[np.ndarray, Array]:
        inset = np.minimum(_NARROWEST, (some.high - some.low) / 4)  # the label may jump at either end
        left, right = (gaps(some.line, u).clip(-1e100, 1e100) for u in (some.low + inset, some.high - inset))
        near = (np.minimum(left, right) < _GAP_LEVELS[-1] - 1) & (
            np.maximum(left, right) > _GAP_LEVELS[0] + 1
        )
        change = np.where(near, np.abs(right - left), 0.0)
        sharp = (change.max(axis=1, initial=0.0) > _WIDEST_GAP) & (some.high - some.low > 10 * _NARROWEST)
        if not sharp.any():
            return sharp, np.zeros((0, 1))
        steepest = np.flatnonzero(sharp), change[sharp].argmax(axis=1)
        left, right = left[steepest][:, None], right[steepest][:, None]
        # Where the gap is curved, interpolation alone would close in from one side only, and slowly.
        middle = np.where(np.abs(right - left) > 10 * _WIDEST_GAP, 0.5, 0.0)
        return sharp, np.hstack([(_GAP_LEVELS - left) / (right - left), middle])

    return _refined(start, around_steps, _MOST_PASSES)


def _refined(waiting: Panels, judge: Callable[[Panels], tuple[np.ndarray, Array]], passes: int) -> Panels:
    """`judge` says which panels to split, and at what shares of their widths."""
    done = []
    for _ in range(passes):
        chosen, shares = judge(waiting)
        if not chosen.any():
            break
        done.append(waiting.take(~chosen))
        waiting = waiting.take(chosen).split(shares)
    if not done:
        return waiting
    joined = Panels(*map(np.concatenate, zip(*done, waiting, strict=True)))
    return joined.take(np.lexsort((joined.low, joined.line)))
