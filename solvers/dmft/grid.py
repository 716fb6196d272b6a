"""A coarse time grid, the fine one that halves its steps, and interpolation to the output times."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dynrep.theory import Array

from .pace import Pace
from .replica import Indices
from .visits import half_steps

_FEWEST_STEPS = 8


class Grid(NamedTuple):
    coarse: Array
    watched: Indices  # the coarse nodes that the outputs need
    stencil: Indices  # [output, 4]: places in `watched`
    cubic: Array  # [output, 4]: their weights
    quadratic: Array  # the same without the farthest node, to estimate the error

    @property
    def fine(self) -> Array:
        return half_steps(self.coarse)

    @property
    def nearest(self) -> Indices:
        """The place in `watched` that is closest to each output."""
        return self.stencil[:, 0]


def make_grid(pace: Pace, step: float, edges: Array, times: Array, gap: float) -> Grid:
    """Fine steps of about `step` in progress, through `edges` and those `times` that are `gap` steps apart.

    Nothing is interpolated across an edge, where the curves have a kink.
    """
    count = pace.progress / (2 * step)
    count = count + max(_FEWEST_STEPS - count[-1], 0.1) * pace.mesh / pace.mesh[-1]
    stops = np.union1d(edges, _thinned(times, edges, pace.mesh, count, gap))
    stops = np.union1d(stops, _thirds(np.setdiff1d(times, stops), edges, pace.mesh, count))
    marks = np.interp(stops, pace.mesh, count)
    pieces = [np.zeros(1)]
    for (start, stop), end in zip(pairwise(marks), stops[1:], strict=True):
        inner = np.linspace(start, stop, max(1, int(np.ceil(stop - start - 0.2))) + 1)[1:-1]
        pieces.append(np.r_[np.interp(inner, count, pace.mesh), end])
    coarse = np.unique(np.concatenate(pieces))
    stencil, cubic, quadratic = _interpolation(coarse, np.searchsorted(coarse, edges), times)
    stencil = np.where(cubic == 0, stencil[:, :1], stencil)
    watched = np.unique(stencil)
    return Grid(coarse, watched, np.searchsorted(watched, stencil), cubic, quadratic)


def _thinned(times: Array, edges: Array, mesh: Array, count: Array, gap: float) -> Array:
    """The times that lie `gap` steps from the edges and from each other; none if they are too dense."""
    marks, fixed = np.interp(times, mesh, count), np.interp(edges, mesh, count)
    if gap and len(times) > count[-1] / gap:
        return times[:0]
    kept, last = [], -np.inf
    for time, mark in zip(times, marks, strict=True):
        if min(mark - last, np.abs(fixed - mark).min()) >= gap:
            kept.append(time)
            last = mark
    return np.array(kept)


def _thirds(between: Array, edges: Array, mesh: Array, count: Array) -> Array:
    """Stops that give a short stretch between two edges the four nodes needed to interpolate in it."""
    spans = np.diff(np.interp(edges, mesh, count))
    short = np.intersect1d(np.searchsorted(edges, between) - 1, np.flatnonzero(spans < 2.5))
    return (edges[short, None] + np.outer(np.diff(edges)[short], [0.31, 0.64])).ravel()


def _interpolation(nodes: Array, edges: Indices, times: Array) -> tuple[Indices, Array, Array]:
    """For each time the four nodes around it, nearest first, and the weights of Lagrange's formula."""
    step = np.clip(np.searchsorted(nodes, times) - 1, 0, len(nodes) - 2)
    piece = np.searchsorted(edges, step, side="right") - 1
    low, high = edges[piece, None], edges[piece + 1, None]
    stencil = np.maximum(np.minimum(step[:, None] - 1, high - 3), low) + np.arange(4)
    offsets = np.where(stencil <= high, nodes[np.minimum(stencil, high)] - times[:, None], np.inf)
    order = np.argsort(np.abs(offsets), axis=1)
    stencil, offsets = (np.take_along_axis(values, order, 1) for values in (stencil, offsets))
    usable = np.isfinite(offsets)
    fewer = np.arange(4) < usable.sum(axis=1, keepdims=True) - 1
    offsets = np.where(usable, offsets, 0.0)
    return stencil, _lagrange(offsets, usable), _lagrange(offsets, fewer)


def _lagrange(offsets: Array, used: np.ndarray) -> Array:
    pairs = used[:, :, None] & used[:, None, :] & ~np.eye(4, dtype=bool)
    others = np.broadcast_to(offsets[:, None, :], pairs.shape)
    factors = np.divide(others, others - offsets[:, :, None], out=np.ones(pairs.shape), where=pairs)
    return np.asarray(factors.prod(axis=2) * used)
